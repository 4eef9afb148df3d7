/* An engine holds the steps of decoding one frame. backend.c decides which run, and on which thread. */
#pragma once

#include "ldpc/backend.h"
#include "ldpc/code.h"
#include "ldpc/tuning.h"

enum { LDPC_WORKSPACE_ALIGNMENT = 64 };

typedef enum { LDPC_MIN_SUM, LDPC_SUM_PRODUCT } ldpc_rule;

/* What every thread shares about one code. */
typedef struct {
    const qcrx_code *code;
    qcrx_schedule schedule;
    const struct ldpc_kernels *kernels;
    ldpc_correction *corrections; /* [n_block_rows] */
    uint32_t *first_circulant;    /* [n_block_rows + 1] */
    uint32_t max_degree;          /* Of a check. */

    void *tables;           /* The engine's own. */
    size_t workspace_bytes; /* What it needs for each thread. */
} ldpc_plan;

typedef struct {
    qcrx_status (*prepare)(ldpc_plan *plan); /* Sets tables and workspace_bytes. */
    void (*release)(ldpc_plan *plan);        /* Also after prepare has failed. */

    void (*load)(const ldpc_plan *plan, void *workspace, const int8_t *llr);
    void (*iterate)(const ldpc_plan *plan, void *workspace, ldpc_rule rule);
    bool (*parity_holds)(const ldpc_plan *plan, void *workspace);
    void (*store)(const ldpc_plan *plan, void *workspace, uint8_t *message,
                  float *soft); /* soft may be NULL. */
} ldpc_engine;

extern const ldpc_engine ldpc_reference_engine; /* Floating point, an edge at a time. */
