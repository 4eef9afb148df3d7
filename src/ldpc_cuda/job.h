/* One pass of a decoder kernel over a batch. Plain data that C, nvcc and NVRTC all read. */
#pragma once

#include <stdint.h>

/* Where a frame lies in the batch's buffers, each counted in its own elements. */
typedef struct {
    uint64_t llr_offset, message_offset, soft_offset;
    uint32_t result_offset;
    uint32_t code;
} frame_place;

/* qcrx_frame_result, for kernels that cannot include its header. */
typedef struct {
    uint16_t n_iterations;
    uint16_t parity_ok;
} frame_verdict;

/* Every pointer is the card's. A *position* is an index into `places`. */
typedef struct {
    const int8_t *llr;
    uint8_t *messages;
    frame_verdict *verdicts;
    float *soft; /* May be NULL. */

    const frame_place *places; /* Sorted by code. If NULL, frames of `code` lie end to end. */
    uint32_t code;
    uint32_t n_frames;

    uint32_t *unsolved; /* If not NULL, gets 1 or 0 for each position. */
    /* If not NULL, this is a second pass: it decodes only these ascending positions, and adds its
     * iterations to those in their verdicts. */
    const uint32_t *selected, *n_selected;

    uint32_t max_iterations;
    uint32_t early_stop;
} decode_job;

typedef enum { RULE_MIN_SUM, RULE_SUM_PRODUCT, N_CHECK_RULES } check_rule;
