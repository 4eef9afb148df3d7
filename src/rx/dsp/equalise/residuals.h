/* What is left of each symbol once the point that it is expected to be is taken off, over the noise power. In
 * statistics that is its score. Whatever it is correlated with, a neighbour or a tone, is the channel's
 * doing.
 *
 * Data is judged by its magnitude alone, and each run of known symbols has a phase of its own. So no carrier
 * is needed, and it works where the constellation is still a blur. */
#pragma once

#include "rx/dsp/demod/demodulator.h"
#include "rx/dsp/equalise/rings.h"

typedef struct {
    float complex *values; /* By symbol. These two are the caller's. */
    uint8_t *bins;
    ring_fit fit;

    /* Means over the symbols u, whose residuals are e. */
    float symbol_power; /* |u|^2 */
    float power;        /* |e|^2 */
    float correlation;  /* e conj(u), which is about 1. */
    float slope;        /* How far e moves when u does. */
} residuals;

/* `symbols` take the place of the frame's own. They must be near unit power. */
void residuals_measure(residuals *self, const symbol_frame *frame, const ring_set *rings,
                       const float complex *symbols);
