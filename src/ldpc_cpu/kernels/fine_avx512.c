/* The vector layer of the fine kernels, in AVX-512. */
#include <immintrin.h>
#include <stdint.h>

typedef int16_t scalar;
typedef __m512i vec;

static inline vec splat(scalar a)
{
    return _mm512_set1_epi16(a);
}

static inline vec load(const scalar *from)
{
    return _mm512_loadu_si512((const vec *)from);
}

static inline void store(scalar *to, vec a)
{
    _mm512_storeu_si512((vec *)to, a);
}

static inline vec add(vec a, vec b)
{
    return _mm512_adds_epi16(a, b);
}

static inline vec subtract(vec a, vec b)
{
    return _mm512_subs_epi16(a, b);
}

static inline vec absolute(vec a)
{
    return _mm512_abs_epi16(a);
}

static inline vec least(vec a, vec b)
{
    return _mm512_min_epu16(a, b);
}

static inline vec excess(vec a, vec b)
{
    return _mm512_subs_epu16(a, b);
}

static inline vec flip(vec a, vec b)
{
    return _mm512_xor_si512(a, b);
}

static inline uint64_t negative_lanes(vec a)
{
    return _mm512_movepi16_mask(a);
}

static inline vec greatest(vec a, vec b)
{
    return _mm512_max_epu16(a, b);
}

static inline vec multiply(vec a, vec b)
{
    return _mm512_mullo_epi16(a, b);
}

static inline vec multiply_fraction(vec a, vec b)
{
    return _mm512_mulhrs_epi16(a, b);
}

static inline vec sign_of(vec a)
{
    return _mm512_srai_epi16(a, 15);
}

#include "ldpc_cpu/kernels/fine.h"

const ldpc_kernels ldpc_fine_avx512 = FINE_KERNELS;
