/* A frame source for 5G NR transport blocks of one allocation. They stay where the decoder works, on the card
 * or in host memory, each at its place in the draw. Every call waits for its work. */
#pragma once

#include "measure/link/frame_source.h"
#include "qcrx/nr.h"

typedef struct {
    qcrx_nr_format format;
    size_t capacity_blocks;
    uint32_t device;    /* The decoder's GPU. */
    uint32_t n_threads; /* For the CPU; at least 1. */
} nr_source_setup;

/* What the decoder reads and writes. */
typedef struct {
    const int8_t *llr;
    uint8_t *decoded;
    qcrx_memory memory;
    void *stream;
} nr_source_buffers;

typedef struct {
    const qcrx_nr_format *format;
    frame_draw payloads, noise; /* Only the second changes between a block's transmissions. */
    const size_t *places;       /* The blocks that are wanted. A source may send the draw's others too. */
    size_t n_places;
} nr_transmission;

typedef struct {
    size_t state_bytes; /* The state starts as zeros, and is closed even if opening fails. */
    qcrx_status (*open)(void *state, nr_source_buffers *buffers, const nr_source_setup *setup);
    void (*close)(void *state);
    qcrx_status (*send)(void *state, const nr_transmission *transmission);

    /* Compares the first places with what was sent, and sets only n_bit_errors. `outcomes` is host memory. */
    qcrx_status (*count)(void *state, size_t n_blocks, frame_outcome *outcomes);

    /* Copies the first place's LLRs and payload to host memory. */
    qcrx_status (*download)(void *state, int8_t *llr, uint8_t *payload);
} nr_source_backend;

extern const nr_source_backend cpu_nr_source;
extern const nr_source_backend cuda_nr_source; /* Only if QCRX_HAVE_CUDA. */
