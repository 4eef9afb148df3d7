/* The constellation as it arrives, when an amplifier has moved and turned its rings. */
#pragma once

#include "rx/dsp/demod/demodulator.h"
#include "rx/dsp/equalise/rings.h"

/* What each ring is multiplied by. Together they keep the mean energy. */
typedef struct {
    float complex of_ring[MAX_RINGS];
} ring_gains;

/* Starts from the fitted radii, and demodulates the frame to find how far each ring has turned.
 * `llr` is work space for the frame's LLRs. */
ring_gains compression_measure(demodulator *work, const symbol_frame *frame, const ring_set *rings,
                               const ring_fit *fit, int8_t *llr);

void compression_apply(constellation *table, const ring_set *rings, const ring_gains *gains);
