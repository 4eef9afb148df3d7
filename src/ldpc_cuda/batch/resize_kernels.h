/* The card's sweeps for ldpc/hard_decisions.h, before and after a second pass. */
#pragma once

#include "ldpc_cuda/job.h"
#include "qcrx/status.h"
#include "util_kernels/gpu_stream.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint32_t n_sent, n_message_bits, n_bits;
} shape_size;

/* Every pointer is the card's. */
typedef struct {
    const shape_size *sizes; /* By shape. */
    int8_t *llr;             /* The second pass's, laid out as the first's. It may be the same memory. */
    uint16_t *factors;       /* By position, for the second pass's frames: as in llr_gain. */
    uint32_t keeps_soft;     /* The second pass also takes the unsolved frames that are not resized. */
    uint32_t n_sms;
} resize_job;

/* These two only enqueue, and take a job of the whole batch. After the first pass, this one writes the LLRs
 * of each frame that is to have a second, and clears the others' flags in `unsolved`. */
qcrx_status resize_unsolved_cuda(const resize_job *resize, const decode_job *first, gpu_stream stream);

/* Brings the second pass's soft output back to the units of the caller's LLRs. */
qcrx_status restore_soft_cuda(const resize_job *resize, const decode_job *second, gpu_stream stream);

/* Loads both kernels, which the first batch would otherwise wait for. */
qcrx_status resize_kernels_prepare(void);

#ifdef __cplusplus
}
#endif
