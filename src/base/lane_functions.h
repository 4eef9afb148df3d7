/* Branch-free stand-ins for libm, which a compiler can spread over SIMD lanes or a card's threads. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/host_device.h"

/* GCC inlines nothing else into a VECTORISED function. */
#define LANE_INLINE TWIN static inline __attribute__((always_inline))

#define TWO_PI ((float)(2 * M_PI))
#define LOG2_E ((float)M_LOG2E)
#define LN_2 ((float)M_LN2)

/* Adding this leaves the nearest integer in the mantissa's low bits. */
#define ROUNDING_BIAS 0x1.8p23f

enum { MANTISSA_BITS = 23 };

/* Both give `b` if `a` is NaN. */
LANE_INLINE float lane_max(float a, float b)
{
    return a > b ? a : b;
}

LANE_INLINE float lane_min(float a, float b)
{
    return a < b ? a : b;
}

LANE_INLINE uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

LANE_INLINE float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* For |x| below 2^22. */
LANE_INLINE float lane_round(float x)
{
    return (x + ROUNDING_BIAS) - ROUNDING_BIAS;
}

/* For |x| up to 125, within 2e-4 of the result. */
LANE_INLINE float lane_exp2(float x)
{
    const float f = x - lane_round(x);
    const float fraction = 1 + f * (0.6932829f + f * (0.2422110f + f * 0.0550089f));
    return float_of_bits(bits_of_float(fraction) + (bits_of_float(x + ROUNDING_BIAS) << MANTISSA_BITS));
}

/* For positive normal x, within 1e-5: the series of atanh, on a mantissa between sqrt(1/2) and sqrt(2). */
LANE_INLINE float lane_log2(float x)
{
    const int32_t exponent = (int32_t)(bits_of_float(x) - bits_of_float((float)M_SQRT1_2)) >> MANTISSA_BITS;
    const float mantissa = float_of_bits(bits_of_float(x) - ((uint32_t)exponent << MANTISSA_BITS));
    const float s = (mantissa - 1) / (mantissa + 1), s2 = s * s;
    return (float)exponent + s * (2 * LOG2_E + s2 * (2 * LOG2_E / 3 + s2 * (2 * LOG2_E / 5)));
}
