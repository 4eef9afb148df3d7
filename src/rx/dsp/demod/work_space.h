/* What a demodulator holds. The host makes one for each worker, and the card one for each frame. */
#pragma once

#include "rx/dsp/demod/hypotheses.h"
#include "rx/dsp/demod/levels.h"

typedef struct noisy_carrier noisy_carrier;

struct demodulator {
    cell_frame cells;
    frame_levels levels;
    phase_evidence evidence;
    frequency_search search;
    phase_tracker tracker;
    int8_t *planes;   /* LLRs, a row for each bit of the label. */
    void *own_memory; /* From the heap, on the host. */
#ifndef __CUDACC__
    noisy_carrier *noisy;  /* For later attempts, so only demodulator_create makes it. */
    bool has_planes;       /* The attempt under way has written its own LLRs. */
    const qcrx_code *code; /* NULL but within demodulate_codeword. */
#endif

    /* Of the attempt under way. */
    const symbol_frame *frame;
    level_method method;
    carrier_estimate carrier; /* What the cells were loaded with. */
};

/* From one thread. Then the tracker must be tabulated. */
TWIN void demodulator_lay_out(demodulator *self, arena *memory, size_t max_symbols);

size_t demodulator_arena_bytes(size_t max_symbols);
