/* A forward FFT for a team, of any size that is a power of two times 1, 3 or 5. Stockham's form passes the
 * values between two arrays, and leaves them in order. So unlike team_fft.h it needs no shared memory, and
 * has no limit on its size. It does not scale. */
#pragma once

#include "rx/card/team.h"
#include "rx/dsp/lane_math.h"

enum { STOCKHAM_MAX_RADIX = 5 };

/* Joins transforms of `span`, a power of two, into ones `radix` times as long. */
LANE_INLINE void stockham_pass(const complex_float *in, complex_float *out, int size, int span, int radix)
{
    lane_complex roots[STOCKHAM_MAX_RADIX];
    TEAM_UNROLL
    for (int i = 0; i < radix; i++)
        roots[i] = exact_phasor((float)-i / (float)radix);
    TEAM_FOR (butterfly, size / radix) {
        const int turn = butterfly & (span - 1);
        const lane_complex step = exact_phasor((float)-turn / (float)(span * radix));
        lane_complex values[STOCKHAM_MAX_RADIX], twiddle = {1, 0};
        TEAM_UNROLL
        for (int i = 0; i < radix; i++, twiddle = lane_times(twiddle, step))
            values[i] = lane_times(lane_get(in, butterfly + i * (size / radix)), twiddle);
        TEAM_UNROLL
        for (int bin = 0; bin < radix; bin++) {
            lane_complex sum = values[0];
            TEAM_UNROLL
            for (int i = 1; i < radix; i++)
                sum = lane_plus(sum, lane_times(values[i], roots[i * bin % radix]));
            lane_set(out, (butterfly - turn) * radix + turn + bin * span, sum);
        }
    }
}

/* Returns whichever of the two arrays holds the bins. */
LANE_INLINE complex_float *stockham_forward(complex_float *values, complex_float *work, int size)
{
    for (int span = 1, radix; span < size; span *= radix) {
        const int rest = size / span;
        radix = rest % 4 == 0 ? 4 : rest % 2 == 0 ? 2 : rest;
        /* As constants, so that each pass is unrolled. */
        if (radix == 2)
            stockham_pass(values, work, size, span, 2);
        else if (radix == 3)
            stockham_pass(values, work, size, span, 3);
        else if (radix == 4)
            stockham_pass(values, work, size, span, 4);
        else
            stockham_pass(values, work, size, span, STOCKHAM_MAX_RADIX);
        complex_float *const result = work;
        work = values;
        values = result;
    }
    return values;
}
