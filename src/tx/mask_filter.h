/* Shapes white noise into phase noise that follows a mask of EN 302 307-1 table H.1, flat under 100 Hz. */
#pragma once

#include <complex.h>

#include "tx/channel_steps.h"

enum { MASK_FILTER_MAX_SHELVES = 32 };

typedef struct {
    double pole, zero, state;
} mask_shelf;

typedef struct {
    /* A pair of poles and a zero, in partial fractions: twice the real part of one complex pole's output. */
    double complex corner_pole, corner_residue, corner_state;
    mask_shelf shelves[MASK_FILTER_MAX_SHELVES];
    size_t n_shelves;
    double gain;
} mask_filter;

void mask_filter_init(mask_filter *self, phase_mask mask, double sample_rate_hz);
/* Takes a Gaussian of variance 1, and returns the next sample's phase in radians. */
double mask_filter_next(mask_filter *self, double normal);
