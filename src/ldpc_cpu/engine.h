/* An engine holds the steps of decoding one frame. frame_decoder.c decides which run. */
#pragma once

#include "ldpc/tuning.h"
#include "ldpc_cpu/kernels.h"

/* What every thread shares about one code. */
typedef struct {
    const qcrx_code *code;
    qcrx_schedule schedule;
    const ldpc_kernels *kernels;
    ldpc_correction *corrections;           /* [n_block_rows] */
    ldpc_fine_correction *fine_corrections; /* The same, for the kernels. */
    uint32_t *first_circulant;              /* [n_block_rows + 1] */
    uint32_t max_degree;                    /* Of a check. */

    void *tables;           /* The engine's own. */
    size_t workspace_bytes; /* What it needs for each thread. */
} ldpc_plan;

/* All but the engine's part. Free it even if this fails. */
qcrx_status ldpc_plan_init(ldpc_plan *plan, const qcrx_code *code, const qcrx_decoder_options *options,
                           const ldpc_kernels *kernels);
void ldpc_plan_free(ldpc_plan *plan);

qcrx_status ldpc_allocate_aligned(void **out, size_t n_bytes); /* For the widest vectors. */

/* A back end's `alloc` and `free`, which need nothing of its state. */
qcrx_status ldpc_cpu_alloc(void *state, void **out, size_t n_bytes);
void ldpc_cpu_free(void *state, void *buffer);

typedef struct {
    qcrx_status (*prepare)(ldpc_plan *plan); /* Sets tables and workspace_bytes. */
    void (*release)(ldpc_plan *plan);        /* Also if prepare failed, or never ran. */

    void (*load)(const ldpc_plan *plan, void *workspace, const int8_t *llr);
    void (*iterate)(const ldpc_plan *plan, void *workspace, ldpc_rule rule);
    bool (*parity_holds)(const ldpc_plan *plan, void *workspace);
    void (*store)(const ldpc_plan *plan, void *workspace, uint8_t *message,
                  float *soft); /* soft may be NULL. */
} ldpc_engine;

extern const ldpc_engine ldpc_reference_engine; /* Floating point, an edge at a time. */
extern const ldpc_engine ldpc_circulant_engine; /* The z checks of a block row are the lanes. */
extern const ldpc_engine ldpc_sparse_engine;    /* For z = 1: checks that share no bit are the lanes. */
