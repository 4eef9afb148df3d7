/* Measures a carrier's phase noise, and follows it in steps as short as that needs. Only for the host. */
#pragma once

#include "rx/dsp/demod/phase_tracker.h"

typedef struct noisy_carrier noisy_carrier;

noisy_carrier *noisy_carrier_create(const cell_frame *cells, size_t max_symbols); /* NULL: out of memory. */
void noisy_carrier_destroy(noisy_carrier *self);                                  /* Accepts NULL. */

typedef struct {
    carrier_offset offset;
    float walk_deg; /* The likeliest rms change each symbol; NaN if the frame cannot tell. */
    bool is_noisy;  /* Plainly more than steps of whole cells are made for. */
} walk_fit;

/* The cells must hold `frame`, as for polar_frame_load. The fit starts from the cells' own carrier, or from
 * what the frequency search found. */
walk_fit noisy_carrier_fit(noisy_carrier *self, const symbol_frame *frame, float noise,
                           const phase_evidence *evidence, float searched_frequency);

/* The oscillator's own walk, by the latest fit, whose walk is that of the tracker's steps. */
float noisy_carrier_walk_deg(const noisy_carrier *self, const walk_fit *fit);
