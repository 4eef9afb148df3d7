/* Radix-2 FFTs in place, for a team. Neither scales, and between them the bins lie in bit-reversed order, so
 * nothing is ever sorted. `twiddles` is half a turn, in TEAM_FFT_MAX_SIZE / 2 steps backwards. */
#pragma once

#include "rx/dsp/fft_bank.h"

enum { TEAM_FFT_MAX_SIZE = FFT_INVERSE_SIZE };

/* Where a transform of `size` keeps a bin. */
LANE_INLINE int bit_reversed(int bin, int size)
{
    unsigned bits = (unsigned)bin;
    bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
    bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
    bits = (bits & 0x0F0F) << 4 | (bits >> 4 & 0x0F0F);
    bits = (bits & 0x00FF) << 8 | bits >> 8;
    return (int)(bits * (unsigned)size >> 16);
}

/* Decimation in frequency (Gentleman and Sande, 1966). */
LANE_INLINE void team_fft_forward(lane_complex *values, int size, const complex_float *twiddles)
{
    for (int span = size / 2, stride = TEAM_FFT_MAX_SIZE / size; span > 0; span /= 2, stride *= 2)
        TEAM_FOR (butterfly, size / 2) {
            const int turn = butterfly & (span - 1), first = 2 * butterfly - turn;
            const lane_complex a = values[first], b = values[first + span];
            values[first] = lane_plus(a, b);
            values[first + span] = lane_times(lane_minus(a, b), lane_get(twiddles, turn * stride));
        }
}

/* Decimation in time (Cooley and Tukey, 1965). */
LANE_INLINE void team_fft_inverse(lane_complex *values, int size, const complex_float *twiddles)
{
    for (int span = 1, stride = TEAM_FFT_MAX_SIZE / 2; span < size; span *= 2, stride /= 2)
        TEAM_FOR (butterfly, size / 2) {
            const int turn = butterfly & (span - 1), first = 2 * butterfly - turn;
            const lane_complex a = values[first];
            const lane_complex b =
                lane_times(values[first + span], lane_conjugate(lane_get(twiddles, turn * stride)));
            values[first] = lane_plus(a, b);
            values[first + span] = lane_minus(a, b);
        }
}
