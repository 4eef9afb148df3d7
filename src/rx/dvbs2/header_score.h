/* How a correlation with PLHEADERs is judged, on the host and on the card. */
#pragma once

#include <float.h>

#include "rx/dsp/lane_math.h"

enum { DVBS2_SOF_SYMBOLS = 26, DVBS2_PLS_SYMBOLS = 64 };

/* DVB-S2X adds this word to DVB-S2's code, before each bit is doubled, and multiplies the 64 symbols by j. */
#define DVBS2_S2X_WORD 0x90AC2DDDU

/* Code symbol i of PLS 128's header is j times this times that of PLS 0's. So on the phase of the start of
 * frame, DVB-S2's headers are real and DVB-S2X's imaginary, and one complex transform can try both. */
LANE_INLINE float header_s2x_sign(int i)
{
    return DVBS2_S2X_WORD << i / 2 >> 31 ? -1.0f : 1.0f;
}

/* The squared correlation that is so found. `code` is that of the code symbols, after they were multiplied by
 * the conjugate of the start of frame's. */
LANE_INLINE float header_power_in_phase(float start_power, float code)
{
    const float ratio = 1 + code / lane_max(start_power, FLT_MIN);
    return start_power * ratio * ratio;
}

/* A generalised likelihood ratio, for a gain, a phase and a noise level that are all unknown. `power` is the
 * squared correlation, and `energy` that of the symbols. */
LANE_INLINE float header_score(float power, float energy)
{
    const int n_symbols = DVBS2_SOF_SYMBOLS + DVBS2_PLS_SYMBOLS;
    const float explained = energy > FLT_MIN ? power / ((float)n_symbols * energy) : 0;
    return -(float)(n_symbols - 1) * logf(lane_max(1 - explained, FLT_EPSILON));
}
