/* A schedule's kernels, as the back end sees them. The back end moves the data and chains the passes. */
#pragma once

#include <cuda_runtime_api.h>

#include "ldpc/backend.h"
#include "ldpc_cuda/card.h"
#include "ldpc_cuda/graph.h"
#include "ldpc_cuda/job.h"

/* Outlives the engine. */
typedef struct {
    ldpc_setup decoder;
    gpu_card card;
    size_t max_shared_bytes;  /* For one block: the card's limit, or the caller's lower one. */
    const ldpc_graph *graphs; /* One for each code. */
    bool uses_rule[N_CHECK_RULES];
    size_t max_batch_frames;
} engine_setup;

typedef struct {
    qcrx_status (*create)(void **engine, const engine_setup *setup);
    void (*destroy)(void *engine); /* Also after a create that failed. Accepts NULL. */
    /* Only enqueues. Slots run at once, so each needs its own scratch. n_frames_of_code is the host's, and
     * says where each code's positions end. */
    qcrx_status (*enqueue)(void *engine, unsigned slot, check_rule rule, const decode_job *job,
                           const uint32_t *n_frames_of_code, cudaStream_t stream);
    const char *(*kernel_name)(const void *engine); /* Of the latest first pass. */
} gpu_engine;

extern const gpu_engine layered_engine;
extern const gpu_engine flooding_engine;
