/* Band-edge timing estimation (Godard, 1978): the symbols' instants, from the two roll-off bands.
 *
 * The bands carry the same signal one symbol rate apart, so the phase between them is the symbol timing.
 * That needs no carrier phase and no decisions, works for every constellation, and has no self-noise. */
#pragma once

#include "rx/dsp/filter/interpolator.h"
#include "rx/dsp/timing/segment.h"

enum { BAND_EDGE_REACH_PERIODS = 4, MAX_SEGMENTS = 320 /* At a time. */ };

void split_into_pairs(const complex_float *samples, size_t n_periods, sample_pairs out);

/* For each segment, a vector whose mean points at t cycles if the symbols peak t periods after the even
 * samples, and the segment's power. Reads BAND_EDGE_REACH_PERIODS to each side. */
void measure_timing(sample_pairs in, size_t n_segments, complex_float *timing, float *levels);

typedef struct {
    float difference, product, power;
} band_edge_sums;

/* A Hann window, moved to half the symbol rate above and below the carrier, picks the bands out as e - jo and
 * e + jo, where e comes from the even samples alone and o from the odd. The upper's conjugate times the
 * lower is |e|^2 - |o|^2 + 2j Re(e conj o), so I and Q need not be told apart: a period is two floats, and
 * this is what float `i` adds to its segment's sums. */
LANE_INLINE band_edge_sums band_edge_terms(const float *even, const float *odd, int i)
{
    /* cos^2(pi k / 16), for the sample k places away. */
    const float hann[] = {1,    0.96193977f, 0.85355339f, 0.69134172f,
                          0.5f, 0.30865828f, 0.14644661f, 0.03806023f};
    const float e = even[i] - hann[2] * (even[i + 2] + even[i - 2]) + hann[4] * (even[i + 4] + even[i - 4]) -
                    hann[6] * (even[i + 6] + even[i - 6]);
    const float o = hann[1] * (odd[i] - odd[i - 2]) - hann[3] * (odd[i + 2] - odd[i - 4]) +
                    hann[5] * (odd[i + 4] - odd[i - 6]) - hann[7] * (odd[i + 6] - odd[i - 8]);
    return (band_edge_sums){e * e - o * o, e * o, even[i] * even[i] + odd[i] * odd[i]};
}

LANE_INLINE band_edge_sums band_edge_plus(band_edge_sums a, band_edge_sums b)
{
    return (band_edge_sums){a.difference + b.difference, a.product + b.product, a.power + b.power};
}

LANE_INLINE lane_complex band_edge_vector(band_edge_sums segment, float *level)
{
    *level = segment.power / (2 * SEGMENT_PERIODS);
    return (lane_complex){segment.difference, 2 * segment.product};
}

/* Makes the vectors' length independent of the level. Overwrites `levels`.
 *
 * Beside a signal, silence holds the filter's ringing, which is all band edge. It must not count as much
 * as the signal, so a segment's level is never far below its neighbours', nor far below 1. */
LANE_INLINE void normalise_timing(complex_float *timing, float *levels, int n_segments)
{
    const float decay = 0.8f, least_level = 1e-4f;
    float level = least_level;
    for (int s = 0; s < n_segments; s++)
        level = levels[s] = lane_max(levels[s], decay * level);
    for (int s = n_segments - 1; s >= 0; s--) {
        level = lane_max(levels[s], decay * level);
        lane_set(timing, s, lane_scaled(lane_get(timing, s), 1 / lane_max(level, least_level)));
    }
}
