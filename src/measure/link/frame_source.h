/* A frame source: random messages, encoded and sent through a channel, decoded, and compared.
 * Its frames stay where the decoder works, on the card or in host memory. Every call waits for its work. */
#pragma once

#include "measure/link/channel_model.h"
#include "measure/link/tally.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const qcrx_code *code;
    qcrx_decoder *decoder; /* Made for that code alone. Both outlive the frame source. */
    size_t capacity_frames;
    uint32_t device;    /* The decoder's GPU. */
    uint32_t n_threads; /* For the CPU; at least 1. */
} frame_source_setup;

/* Frame i of a point depends on (seed, point, i) alone. LLRs are rounded to steps, and saturate at +-127. */
typedef struct {
    uint64_t seed;
    uint32_t point;
    float sigma; /* Of the noise on each axis, for symbols of mean energy 1. */
    uint64_t first_frame;
    size_t n_frames;
    channel_model channel;
} frame_draw;

typedef struct {
    qcrx_status (*create)(void **state, const frame_source_setup *setup);
    void (*destroy)(void *state);

    /* Fills the frame source's first draw->n_frames places. */
    qcrx_status (*draw)(void *state, const frame_draw *draw);

    /* Decodes some places as one batch. A GPU is timed by CUDA events round the decoder's work. */
    qcrx_status (*decode)(void *state, size_t first, size_t n_frames, double *seconds);

    /* Compares the first places with what was sent. `outcomes` is host memory. */
    qcrx_status (*count)(void *state, size_t n_frames, frame_outcome *outcomes);

    /* Copies the first places' LLRs, and the messages that were sent, to host memory. */
    qcrx_status (*download)(void *state, size_t n_frames, int8_t *llr, uint8_t *messages);

    /* Times one copy of pinned LLRs into the first places. NULL where decoding needs no copy. */
    qcrx_status (*upload)(void *state, size_t n_frames, const int8_t *llr, double *seconds);

    /* From now on `decode` also writes soft output, which nothing reads, for up to this many frames. */
    qcrx_status (*add_soft_output)(void *state, size_t max_batch_frames);
} frame_source_backend;

extern const frame_source_backend cpu_frame_source;
extern const frame_source_backend cuda_frame_source; /* Only if QCRX_HAVE_CUDA. */

#ifdef __cplusplus
}
#endif
