/* The kernels, written once. Each kernels_*.c defines the vector layer below and then includes this.
 *
 *   vec, LANES                    LANES values of 16 bits
 *   splat, load, store            at any alignment
 *   add, subtract                 saturating
 *   absolute, least, greatest     magnitudes are unsigned, so that -32768 has one
 *   excess(a, b)                  unsigned max(0, a - b)
 *   multiply, multiply_fraction   the low 16 bits; a * b / 2^15, rounded
 *   flip                          exclusive or, of which only the sign is used
 *   with_sign(a, sign)            -a where `sign` is negative
 *   if_equal(a, b, yes, no)
 *   negative_lanes                lane i's sign as bit i */
#pragma once

#include <string.h>

#include "ldpc_cpu/kernels.h"

#define INLINE static inline __attribute__((always_inline))
#ifdef QCRX_SANITIZED /* Unrolled and instrumented, this takes minutes to compile. */
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

enum { CAP = LDPC_MESSAGE_CAP * LDPC_FINE_STEPS_PER_UNIT };

INLINE vec read_view(ldpc_view view, uint32_t first_lane, uint32_t z)
{
    return load(view.ring + ldpc_wrap(view.start + first_lane, z));
}

INLINE void close_ring(int16_t *ring, uint32_t z)
{
    store(ring + z, load(ring));
}

/* Both rules turn what each bit tells a check, `in`, into the check's reply to that bit, `out`. */
INLINE void min_sum(vec *out, const vec *in, uint32_t degree, ldpc_fine_correction correction)
{
    vec smallest = splat(CAP), second = splat(CAP), sign = splat(0);
    UNROLLED for (uint32_t e = 0; e < degree; e++)
    {
        second = least(second, greatest(smallest, absolute(in[e])));
        smallest = least(smallest, absolute(in[e]));
        sign = flip(sign, in[e]);
    }
    const vec scale = splat(correction.scale), offset = splat(correction.offset);
    const vec to_others = with_sign(multiply_fraction(excess(smallest, offset), scale), sign);
    const vec to_weakest = with_sign(multiply_fraction(excess(second, offset), scale), sign);
    UNROLLED for (uint32_t e = 0; e < degree; e++) out[e] =
        with_sign(if_equal(absolute(in[e]), smallest, to_weakest, to_others), in[e]);
}

/* log(1 + exp(-x)) is within 0.016 of log(2) * (1 - x / 5.66)^4. In fine steps 5.66 is 2^7.5, so the
 * square comes out as a fraction of 2^15 with no scaling. */
enum { JACOBIAN_REACH = 181, JACOBIAN_PEAK = 22 };

INLINE vec jacobian_shape(vec x)
{
    const vec rest = excess(splat(JACOBIAN_REACH), x);
    const vec square = multiply(rest, rest);
    return multiply_fraction(square, square);
}

/* The magnitude of the LLR of two bits' sum: min(a, b) - log(1 + exp(-|a - b|)) + log(1 + exp(-a - b)). */
INLINE vec box_plus(vec a, vec b)
{
    const vec low = least(a, b), high = greatest(a, b);
    const vec shape = subtract(jacobian_shape(excess(high, low)), jacobian_shape(add(high, low)));
    return excess(low, multiply_fraction(shape, splat(JACOBIAN_PEAK)));
}

INLINE vec capped_magnitude(vec value)
{
    return least(absolute(value), splat(CAP));
}

/* Forwards, out[e] gets the sum of the bits before e; backwards, of those after it too. Each sum
 * starts capped, and can only fall. */
INLINE void sum_product(vec *out, const vec *in, uint32_t degree)
{
    if (degree < 2) {
        out[0] = splat(CAP);
        return;
    }
    const uint32_t last = degree - 1;
    vec sign = flip(in[0], in[1]);
    out[1] = capped_magnitude(in[0]);
    UNROLLED for (uint32_t e = 2; e <= last; e++)
    {
        out[e] = box_plus(out[e - 1], absolute(in[e - 1]));
        sign = flip(sign, in[e]);
    }
    vec after = capped_magnitude(in[last]);
    out[last] = with_sign(out[last], flip(sign, in[last]));
    UNROLLED for (uint32_t e = last - 1; e > 0; e--)
    {
        out[e] = with_sign(box_plus(out[e], after), flip(sign, in[e]));
        after = box_plus(after, absolute(in[e]));
    }
    out[0] = with_sign(after, flip(sign, in[0]));
}

/* `in` and `out` are scratch, [degree]. */
INLINE void update(const ldpc_checks *shared, uint32_t degree, ldpc_rule rule, vec *in, vec *out)
{
    const ldpc_checks checks = *shared; /* A copy, which no store can be thought to change. */
    const int16_t *old_messages = checks.old_messages;
    int16_t *messages = checks.messages;
    for (uint32_t lane = 0; lane < checks.z; lane += LANES) {
        UNROLLED for (uint32_t e = 0; e < degree; e++, old_messages += LANES) in[e] =
            subtract(read_view(checks.posteriors[e], lane, checks.z), load(old_messages));
        if (rule == LDPC_MIN_SUM)
            min_sum(out, in, degree, checks.correction);
        else
            sum_product(out, in, degree);
        UNROLLED for (uint32_t e = 0; e < degree; e++, messages += LANES)
        {
            store(messages, out[e]);
            store(checks.updated[e] + lane, add(in[e], out[e]));
        }
    }
    UNROLLED for (uint32_t e = 0; e < degree; e++) close_ring(checks.updated[e], checks.z);
}

/* With a constant degree, the scratch stays in registers. */
#define CASE_OF_DEGREE(degree)                                                                               \
    case degree: {                                                                                           \
        vec in[degree], out[degree];                                                                         \
        update(checks, degree, rule, in, out);                                                               \
        break;                                                                                               \
    }

INLINE void update_any_degree(const ldpc_checks *checks, ldpc_rule rule)
{
    switch (checks->degree) {
        CASE_OF_DEGREE(3)
        CASE_OF_DEGREE(4)
        CASE_OF_DEGREE(5)
        CASE_OF_DEGREE(6)
        CASE_OF_DEGREE(7)
        CASE_OF_DEGREE(8)
        CASE_OF_DEGREE(9)
        CASE_OF_DEGREE(10)
        CASE_OF_DEGREE(11)
        CASE_OF_DEGREE(12)
        CASE_OF_DEGREE(13)
        CASE_OF_DEGREE(14)
    default: {
        vec in[LDPC_MAX_DEGREE], out[LDPC_MAX_DEGREE];
        if (checks->degree > 0)
            update(checks, checks->degree, rule, in, out);
    }
    }
}

static void update_min_sum(const ldpc_checks *checks)
{
    update_any_degree(checks, LDPC_MIN_SUM);
}

static void update_sum_product(const ldpc_checks *checks)
{
    update_any_degree(checks, LDPC_SUM_PRODUCT);
}

static bool all_even(const ldpc_view *posteriors, uint32_t degree, uint32_t z)
{
    for (uint32_t lane = 0; lane < z; lane += LANES) {
        vec sign = splat(0);
        for (uint32_t e = 0; e < degree; e++)
            sign = flip(sign, read_view(posteriors[e], lane, z));
        const uint32_t real_checks = z - lane < LANES ? (1U << (z - lane)) - 1 : UINT32_MAX;
        if (negative_lanes(sign) & real_checks)
            return false;
    }
    return true;
}

static void add_change(int16_t *ring, ldpc_view after, ldpc_view before, uint32_t z)
{
    for (uint32_t lane = 0; lane < z; lane += LANES) {
        const vec change = subtract(read_view(after, lane, z), read_view(before, lane, z));
        store(ring + lane, add(load(ring + lane), change));
    }
    close_ring(ring, z);
}

static void refine(int16_t *restrict values, const int8_t *restrict llr, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (int16_t)(llr[i] * LDPC_FINE_STEPS_PER_STEP);
}

INLINE uint32_t reverse_each_byte(uint32_t bits)
{
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    return (bits & 0x0F0F0F0F) << 4 | (bits >> 4 & 0x0F0F0F0F);
}

static void decide(uint8_t *packed, const int16_t *values, size_t n_bits)
{
    size_t bit = 0;
    for (; bit + LANES <= n_bits; bit += LANES) {
        const uint32_t signs = reverse_each_byte(negative_lanes(load(values + bit)));
        for (unsigned byte = 0; byte < LANES / 8; byte++)
            packed[bit / 8 + byte] = (uint8_t)(signs >> 8 * byte);
    }
    memset(packed + bit / 8, 0, bytes_for_bits(n_bits - bit));
    for (; bit < n_bits; bit++)
        xor_bit(packed, bit, values[bit] < 0);
}

#define KERNELS_NAMED(name)                                                                                  \
    {                                                                                                        \
        name, LANES, {update_min_sum, update_sum_product}, all_even, add_change, close_ring, refine, decide  \
    }
