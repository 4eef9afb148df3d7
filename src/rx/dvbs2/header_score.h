/* How a correlation with PLHEADERs is judged, on the host and on the card. */
#pragma once

#include <float.h>

#include "rx/dsp/lane_math.h"

enum { DVBS2_SOF_SYMBOLS = 26, DVBS2_PLS_SYMBOLS = 64 };

/* DVB-S2X adds this word to DVB-S2's code, before each bit is doubled, and multiplies the 64 symbols by j. */
#define DVBS2_S2X_WORD 0x90AC2DDDU

/* A generalised likelihood ratio, for a gain, a phase and a noise level that are all unknown. `power` is the
 * squared correlation, and `energy` that of the symbols. */
LANE_INLINE float header_score(float power, float energy)
{
    const int n_symbols = DVBS2_SOF_SYMBOLS + DVBS2_PLS_SYMBOLS;
    const float explained = energy > FLT_MIN ? power / ((float)n_symbols * energy) : 0;
    return -(float)(n_symbols - 1) * logf(lane_max(1 - explained, FLT_EPSILON));
}
