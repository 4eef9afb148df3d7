/* The vector layer of kernels_body.h, in the generic vectors that GCC and Clang have on every processor.
 * A comparison gives all ones where it holds. */
#include <stdint.h>
#include <string.h>

enum { LANES = 8, SIGN_SHIFT = 15 };
typedef int16_t vec __attribute__((vector_size(LANES * sizeof(int16_t))));
typedef uint16_t unsigned_vec __attribute__((vector_size(sizeof(vec))));
typedef int32_t wide_vec __attribute__((vector_size(2 * sizeof(vec))));

static inline vec choose(vec where, vec yes, vec no)
{
    return no ^ (where & (yes ^ no));
}

/* Where `overflow` is negative, the limit on the side of `a`. */
static inline vec saturate(vec wrapped, vec overflow, vec a)
{
    return choose(overflow >> SIGN_SHIFT, (a >> SIGN_SHIFT) ^ INT16_MAX, wrapped);
}

static inline vec wrapping_subtract(vec a, vec b)
{
    return (vec)((unsigned_vec)a - (unsigned_vec)b);
}

static inline vec splat(int16_t value)
{
    return (vec){0} + value;
}

static inline vec load(const int16_t *from)
{
    vec a;
    memcpy(&a, from, sizeof a);
    return a;
}

static inline void store(int16_t *to, vec a)
{
    memcpy(to, &a, sizeof a);
}

static inline vec add(vec a, vec b)
{
    const vec sum = (vec)((unsigned_vec)a + (unsigned_vec)b);
    return saturate(sum, (a ^ sum) & (b ^ sum), a);
}

static inline vec subtract(vec a, vec b)
{
    const vec difference = wrapping_subtract(a, b);
    return saturate(difference, (a ^ b) & (a ^ difference), a);
}

static inline vec absolute(vec a)
{
    return wrapping_subtract(a ^ (a >> SIGN_SHIFT), a >> SIGN_SHIFT);
}

static inline vec least(vec a, vec b)
{
    return choose((unsigned_vec)a < (unsigned_vec)b, a, b);
}

static inline vec greatest(vec a, vec b)
{
    return choose((unsigned_vec)a < (unsigned_vec)b, b, a);
}

static inline vec excess(vec a, vec b)
{
    return wrapping_subtract(a, least(a, b));
}

static inline vec multiply(vec a, vec b)
{
    return a * b;
}

static inline vec multiply_fraction(vec a, vec b)
{
    const wide_vec product = __builtin_convertvector(a, wide_vec) * __builtin_convertvector(b, wide_vec);
    return __builtin_convertvector((product + (1 << (SIGN_SHIFT - 1))) >> SIGN_SHIFT, vec);
}

static inline vec flip(vec a, vec b)
{
    return a ^ b;
}

static inline vec with_sign(vec a, vec sign)
{
    return wrapping_subtract(a ^ (sign >> SIGN_SHIFT), sign >> SIGN_SHIFT);
}

static inline vec if_equal(vec a, vec b, vec yes, vec no)
{
    return choose(a == b, yes, no);
}

static inline uint32_t negative_lanes(vec a)
{
    uint32_t lanes = 0;
    for (unsigned i = 0; i < LANES; i++)
        lanes |= (uint32_t)(a[i] < 0) << i;
    return lanes;
}

#include "ldpc_cpu/kernels_body.h"

const ldpc_kernels ldpc_portable_kernels = KERNELS_NAMED("portable");
