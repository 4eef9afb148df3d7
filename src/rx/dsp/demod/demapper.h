/* Exact (log-MAP) soft decisions on any constellation, in white noise of known power. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "rx/dsp/demod/constellation.h"
#include "rx/dsp/lane_math.h"

enum { DEMAPPER_TILE_SYMBOLS = 64 }; /* Counts of symbols are multiples of this. */

/* Symbols at the constellation's own scale and phase. */
typedef struct {
    split_complex values;
    const float *precision; /* 1 / N0 of each; 0 erases it. */
    size_t count;
} noisy_symbols;

/* Writes bit b of symbol s to llr[b * symbols->count + s], in the decoder's steps. */
TWIN void demap_exact(int8_t *llr, const constellation *table, const noisy_symbols *symbols);

/* The expected value and the expected energy of each symbol sent. */
TWIN void demap_expected(split_complex mean, float *energy, const constellation *table,
                         const noisy_symbols *symbols);

/* Rounds an LLR that is in the decoder's steps, and saturates it. */
LANE_INLINE int8_t to_steps(float steps)
{
    return (int8_t)bits_of_float(lane_max(lane_min(steps, INT8_MAX), -INT8_MAX) + ROUNDING_BIAS);
}
