/* A polyphase interpolator, whose taps are a sinc under a Kaiser window. It gives the values between the
 * samples of a filtered carrier that has about two samples a symbol, or more.
 * The error is under -50 dB for roll-offs up to 0.35. */
#pragma once

#include <stddef.h>

#include "rx/dsp/lane_math.h"

enum {
    INTERPOLATOR_TAPS = 8,
    INTERPOLATOR_REACH = INTERPOLATOR_TAPS / 2,
    TAP_FRACTION_BITS = 32, /* Of a place in fixed point, */
    TAP_PHASE_BITS = 8,     /* of which the top ones choose the taps. */
    INTERPOLATOR_PHASES = 1 << TAP_PHASE_BITS,
};

typedef struct {
    float taps[INTERPOLATOR_PHASES][2 * INTERPOLATOR_TAPS]; /* Each twice, for I and Q. */
} interpolator;

/* A stream at two samples a symbol, as its even and its odd samples. A pair of them is one period. */
typedef struct {
    complex_float *even, *odd;
} sample_pairs;

/* As liquid_firdes_kaiser, which takes 10 us a tap and so would slow every start. The middle tap is 1. */
void design_lowpass(float *taps, size_t n_taps, double cutoff, double stop_band_db);
void scale_to_sum(float *taps, unsigned n_taps, double wanted);

void interpolator_init(interpolator *table);

/* out[i] is the value at in[first + i * step]. It reads INTERPOLATOR_REACH samples to each side. */
void resample(const interpolator *table, const complex_float *in, double first, double step, size_t n_out,
              complex_float *out);

/* out[i] is the value at period first + i. It reads INTERPOLATOR_REACH samples to each side. */
void sample_each_period(const interpolator *table, sample_pairs in, double first, size_t n_out,
                        complex_float *out);

/* A distance in samples, in fixed point. */
LANE_INLINE int64_t tap_step(double n_samples)
{
    return llround(ldexp(n_samples, TAP_FRACTION_BITS));
}

/* The place of the first tap in fixed point, rounded to the nearest phase. */
LANE_INLINE int64_t first_tap_at(double place)
{
    const double rounding = 0.5 / INTERPOLATOR_PHASES;
    return (int64_t)((place - (INTERPOLATOR_REACH - 1) + rounding) *
                     (double)(INT64_C(1) << TAP_FRACTION_BITS));
}

LANE_INLINE const float *taps_at(const interpolator *table, int64_t first_tap)
{
    return table->taps[(uint32_t)first_tap >> (TAP_FRACTION_BITS - TAP_PHASE_BITS)];
}

/* One value of resample's, and one of sample_each_period's, for a thread of the card. */

LANE_INLINE lane_complex interpolate_at(const interpolator *table, const complex_float *in, int64_t first_tap)
{
    const float *taps = taps_at(table, first_tap);
    lane_complex sum = {0, 0};
    for (int i = 0; i < INTERPOLATOR_TAPS; i++)
        sum = lane_plus(sum, lane_scaled(lane_get(in + (first_tap >> TAP_FRACTION_BITS), i), taps[2 * i]));
    return sum;
}

LANE_INLINE lane_complex interpolate_pairs_at(const interpolator *table, sample_pairs in, int64_t first_tap)
{
    const float *taps = taps_at(table, first_tap);
    lane_complex sum = {0, 0};
    for (int i = 0, sample = (int)(first_tap >> TAP_FRACTION_BITS); i < INTERPOLATOR_TAPS; i++, sample++) {
        const complex_float *value = (sample & 1 ? in.odd : in.even) + (sample >> 1);
        sum = lane_plus(sum, lane_scaled(lane_get(value, 0), taps[2 * i]));
    }
    return sum;
}
