/* Branch-free complex arithmetic, which a compiler can spread over SIMD lanes or a card's threads. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdint.h>

#include "base/lane_functions.h"
#include "rx/card/team.h"

/* Complex values with their parts apart, as SIMD lanes like them. */
typedef struct {
    float *re, *im;
} split_complex;

typedef struct {
    float re, im;
} lane_complex;

/* CUDA lacks C's complex type, so what the card shares goes through lane_get and lane_set. */
#ifdef __CUDACC__
typedef lane_complex complex_float;
typedef struct {
    double re, im;
} complex_double;
#else
#include <complex.h>
typedef float complex complex_float;
typedef double complex complex_double;
#endif

LANE_INLINE lane_complex lane_get(const complex_float *values, size_t index)
{
    return (lane_complex){((const float *)values)[2 * index], ((const float *)values)[2 * index + 1]};
}

LANE_INLINE void lane_set(complex_float *values, size_t index, lane_complex value)
{
    ((float *)values)[2 * index] = value.re;
    ((float *)values)[2 * index + 1] = value.im;
}

LANE_INLINE split_complex split_from(split_complex values, size_t first)
{
    return (split_complex){values.re + first, values.im + first};
}

LANE_INLINE lane_complex split_get(split_complex values, size_t index)
{
    return (lane_complex){values.re[index], values.im[index]};
}

LANE_INLINE void split_set(split_complex values, size_t index, lane_complex value)
{
    values.re[index] = value.re;
    values.im[index] = value.im;
}

LANE_INLINE lane_complex lane_plus(lane_complex a, lane_complex b)
{
    return (lane_complex){a.re + b.re, a.im + b.im};
}

LANE_INLINE lane_complex lane_minus(lane_complex a, lane_complex b)
{
    return (lane_complex){a.re - b.re, a.im - b.im};
}

LANE_INLINE lane_complex lane_conjugate(lane_complex a)
{
    return (lane_complex){a.re, -a.im};
}

LANE_INLINE lane_complex lane_times(lane_complex a, lane_complex b)
{
    return (lane_complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

LANE_INLINE lane_complex lane_scaled(lane_complex a, float factor)
{
    return (lane_complex){a.re * factor, a.im * factor};
}

LANE_INLINE float lane_power(lane_complex a)
{
    return a.re * a.re + a.im * a.im;
}

/* exp(2 pi j turns). */
LANE_INLINE lane_complex exact_phasor(float turns)
{
    return (lane_complex){cosf(TWO_PI * turns), sinf(TWO_PI * turns)};
}

/* The same, within 2e-4: the series for half the angle, then doubled. */
LANE_INLINE lane_complex lane_phasor(float turns)
{
    const float x = (float)M_PI * (turns - lane_round(turns)), x2 = x * x;
    const float sine =
        x * (1 + x2 * (-1.f / 6 + x2 * (1.f / 120 + x2 * (-1.f / 5040 + x2 * (1.f / 362880)))));
    const float cosine = 1 + x2 * (-1.f / 2 + x2 * (1.f / 24 + x2 * (-1.f / 720 + x2 * (1.f / 40320))));
    return (lane_complex){1 - 2 * sine * sine, 2 * sine * cosine};
}

/* The angle in cycles, to within 0.0003, without libm's cost. The arctangent is a cubic over one octant. */
LANE_INLINE float rough_cycles_of(lane_complex value)
{
    const float x = fabsf(value.re), y = fabsf(value.im);
    const float ratio = lane_min(x, y) / (lane_max(x, y) + FLT_MIN);
    const float in_octant = ratio * (0.125f + (1 - ratio) * (0.03895f + 0.01055f * ratio));
    const float in_quadrant = y > x ? 0.25f - in_octant : in_octant;
    return copysignf(value.re < 0 ? 0.5f - in_quadrant : in_quadrant, value.im);
}
