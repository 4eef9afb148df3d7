/* A frame symbol by symbol, for a carrier whose phase does not stand still in a cell. It gives the phase
 * tracker exact likelihoods in steps of any length, and takes LLRs from the tracker's whole belief, so that
 * where the phase may have slipped they are weak, and not wrong. */
#pragma once

#include "rx/dsp/demod/noisy/polar_table.h"

enum { POLAR_MOST_STEPS = 8448 }; /* They take 17 MB, which is touched only as far as the noise demands. */

typedef struct {
    const cell_frame *cells;
    polar_design design; /* Of the latest observation. */
    polar_table table;
    bool has_soft_bits;  /* The table has, for that design. */
    size_t plane_length; /* From one bit of a symbol to the next, among LLRs and priors. */
    float step_deg;      /* The walk over a step that suits the constellation. */
    float noise;         /* N0 */

    /* By symbol. */
    float *turns;   /* Its angle. That of a known symbol is taken from the value that was sent. */
    float *weight;  /* Of its log-likelihood: 1 for data, less in a fade, and 0 if it is erased. */
    uint8_t *row;   /* In the table. */
    uint8_t *shift; /* In the row, at the latest observation. */
} polar_frame;

void polar_frame_init(polar_frame *self, const cell_frame *cells, arena *memory, size_t max_symbols);

/* The cells must hold `frame`, off its own carrier, at their levels but not yet corrected. */
void polar_frame_load(polar_frame *self, const symbol_frame *frame, float noise);

/* In symbols: so short that a walk of `walk_deg` goes only a small part of the way to the next point. */
unsigned polar_frame_step_for(const polar_frame *self, float walk_deg);

/* As phase_tracker_observe, in such steps. */
void polar_frame_observe(polar_frame *self, phase_tracker *tracker, carrier_offset offset, float walk_deg);

/* As demap_exact, once the tracker has smoothed that observation. */
void polar_frame_demap(polar_frame *self, const phase_tracker *tracker, int8_t *llr);

/* After demapping: the same observation, given each bit's chance of 0 less that of 1, laid out as the LLRs.
 */
void polar_frame_observe_again(const polar_frame *self, phase_tracker *tracker, const float *priors);

/* Each bit's chance of 0 less that of 1, laid out as the LLRs, if the phase in each step was that of `path`.
 */
void polar_frame_read_along(polar_frame *self, const phase_tracker *tracker, const int *path, float *signs);
