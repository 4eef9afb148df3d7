/* One carrier's share of a band's transform: its bins, tapered at both ends and transformed back, which
 * mixes, filters and decimates at once (overlap-save as a filter bank: Borgerding, 2006). */
#pragma once

#include <complex.h>

#include "rx/band/subband_shape.h"

typedef struct subband subband;

/* The fewest bins that one has. */
enum { SUBBAND_LEAST_BINS = 96 };

/* It is flat over at least `flat_hz` round `centre_hz`. NULL means out of memory. */
subband *subband_create(const band_grid *grid, double centre_hz, double flat_hz);
void subband_destroy(subband *self); /* Accepts NULL. */

double subband_sample_rate_hz(const subband *self);
double subband_mixer_hz(const subband *self); /* The frequency that it moves to 0. */
size_t subband_hop_outputs(const subband *self);

subband_shape subband_shape_of(const subband *self);

/* The gains at each taper_depth. They undo the scale of the two transforms too. */
void fill_taper(float taper[TAPER_BINS + 1], const band_grid *grid);

/* Moves the flat part, but not the mixer. So a carrier that drifts goes on without a jump, and wraps round at
 * the edge of its samples. */
void subband_follow(subband *self, double centre_hz);

/* Returns the hop's outputs, which lie in `out`. Both arrays are fft_buffer()s as long as the transform. */
const float complex *subband_cut(const subband *self, const float complex *bins, float complex *work,
                                 float complex *out);
