/* The vector layer for a `scalar` and an `unsigned_scalar` of any width, in the generic vectors that GCC and
 * Clang have on every processor. A comparison gives all ones where it holds. */
#pragma once

#include <stdint.h>
#include <string.h>

enum { VECTOR_BYTES = 16, LARGEST_VALUE = (unsigned_scalar)-1 / 2 };
typedef scalar vec __attribute__((vector_size(VECTOR_BYTES)));
typedef unsigned_scalar unsigned_vec __attribute__((vector_size(VECTOR_BYTES)));

static inline vec choose(vec where, vec yes, vec no)
{
    return no ^ (where & (yes ^ no));
}

/* Where `overflow` is negative, the limit on the side of `a`. */
static inline vec saturate(vec wrapped, vec overflow, vec a)
{
    return choose(overflow < 0, (a < 0) ^ (scalar)LARGEST_VALUE, wrapped);
}

static inline vec wrapping_subtract(vec a, vec b)
{
    return (vec)((unsigned_vec)a - (unsigned_vec)b);
}

static inline vec negate_where(vec where, vec a)
{
    return wrapping_subtract(a ^ where, where);
}

static inline vec splat(scalar a)
{
    return (vec){0} + a;
}

static inline vec load(const scalar *from)
{
    vec a;
    memcpy(&a, from, sizeof a);
    return a;
}

static inline void store(scalar *to, vec a)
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
    return negate_where(a < 0, a);
}

static inline vec least(vec a, vec b)
{
    return choose((unsigned_vec)a < (unsigned_vec)b, a, b);
}

static inline vec excess(vec a, vec b)
{
    return wrapping_subtract(a, least(a, b));
}

static inline vec flip(vec a, vec b)
{
    return a ^ b;
}

static inline uint64_t negative_lanes(vec a)
{
    uint64_t lanes = 0;
    for (unsigned i = 0; i < sizeof a / sizeof(scalar); i++)
        lanes |= (uint64_t)(a[i] < 0) << i;
    return lanes;
}
