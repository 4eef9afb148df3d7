/* What a back end of the transport-block decoder implements. */
#pragma once

#include "ldpc/backend.h"
#include "ldpc/nr/coset.h"
#include "ldpc/nr/slot.h"

/* Outlives the back end. */
typedef struct {
    ldpc_setup decoder; /* Of all the codes, by nr_code_index. */
    const nr_coset *coset;
    nr_slot_limits limits;
} nr_setup;

/* What create makes for the planner. All of it stays the back end's. */
typedef struct {
    ldpc_capacity capacity;
    nr_page *pages;
    nr_job *jobs[QCRX_MAX_IN_FLIGHT];
    nr_outcome *outcomes[QCRX_MAX_IN_FLIGHT];
} nr_memory;

/* A place, below QCRX_MAX_IN_FLIGHT, holds one slot from reach until wait. Places are used in turn. One
 * thread may be in reach or submit while another is in wait for another place. */
typedef struct {
    qcrx_status (*create)(void **state, const nr_setup *setup, nr_memory *memory);
    void (*destroy)(void *state);
    qcrx_status (*follow_fork)(void *state); /* Makes it work in a child. NULL if nothing can. */

    /* Before the jobs are planned: checks the blocks' buffers, and may point the blocks at copies. May be
     * NULL. */
    qcrx_status (*reach)(void *state, unsigned place, nr_slot *slot);
    qcrx_status (*submit)(void *state, unsigned place, const nr_slot *slot);
    qcrx_status (*poll)(void *state, unsigned place); /* QCRX_AGAIN while wait would block. */
    qcrx_status (*wait)(void *state, unsigned place,
                        const nr_slot *slot); /* For the outcomes and the outputs. */

    qcrx_status (*alloc)(void *state, void **out, size_t n_bytes);
    void (*free)(void *state, void *buffer);
} nr_backend;

extern const nr_backend nr_cpu_backend;
extern const nr_backend nr_cuda_backend; /* Only if QCRX_HAVE_CUDA. */
