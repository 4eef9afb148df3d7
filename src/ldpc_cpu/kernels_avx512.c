/* The vector layer of kernels_body.h, in AVX-512. */
#include <immintrin.h>
#include <stdint.h>

typedef __m512i vec;
enum { LANES = 32 };

static inline vec splat(int16_t value)
{
    return _mm512_set1_epi16(value);
}

static inline vec load(const int16_t *from)
{
    return _mm512_loadu_si512((const vec *)from);
}

static inline void store(int16_t *to, vec a)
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

static inline vec greatest(vec a, vec b)
{
    return _mm512_max_epu16(a, b);
}

static inline vec excess(vec a, vec b)
{
    return _mm512_subs_epu16(a, b);
}

static inline vec multiply(vec a, vec b)
{
    return _mm512_mullo_epi16(a, b);
}

static inline vec multiply_fraction(vec a, vec b)
{
    return _mm512_mulhrs_epi16(a, b);
}

static inline vec flip(vec a, vec b)
{
    return _mm512_xor_si512(a, b);
}

static inline vec with_sign(vec a, vec sign)
{
    return _mm512_mask_sub_epi16(a, _mm512_movepi16_mask(sign), splat(0), a);
}

static inline vec if_equal(vec a, vec b, vec yes, vec no)
{
    return _mm512_mask_blend_epi16(_mm512_cmpeq_epi16_mask(a, b), no, yes);
}

static inline uint32_t negative_lanes(vec a)
{
    return _mm512_movepi16_mask(a);
}

#include "ldpc_cpu/kernels_body.h"

const ldpc_kernels ldpc_avx512_kernels = KERNELS_NAMED("avx512");
