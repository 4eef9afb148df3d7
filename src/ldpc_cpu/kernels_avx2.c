/* The vector layer of kernels_body.h, in AVX2. */
#include <immintrin.h>
#include <stdint.h>

typedef __m256i vec;
enum { LANES = 16 };

static inline vec splat(int16_t value)
{
    return _mm256_set1_epi16(value);
}

static inline vec load(const int16_t *from)
{
    return _mm256_loadu_si256((const vec *)from);
}

static inline void store(int16_t *to, vec a)
{
    _mm256_storeu_si256((vec *)to, a);
}

static inline vec add(vec a, vec b)
{
    return _mm256_adds_epi16(a, b);
}

static inline vec subtract(vec a, vec b)
{
    return _mm256_subs_epi16(a, b);
}

static inline vec absolute(vec a)
{
    return _mm256_abs_epi16(a);
}

static inline vec least(vec a, vec b)
{
    return _mm256_min_epu16(a, b);
}

static inline vec greatest(vec a, vec b)
{
    return _mm256_max_epu16(a, b);
}

static inline vec excess(vec a, vec b)
{
    return _mm256_subs_epu16(a, b);
}

static inline vec multiply(vec a, vec b)
{
    return _mm256_mullo_epi16(a, b);
}

static inline vec multiply_fraction(vec a, vec b)
{
    return _mm256_mulhrs_epi16(a, b);
}

static inline vec flip(vec a, vec b)
{
    return _mm256_xor_si256(a, b);
}

static inline vec with_sign(vec a, vec sign)
{
    return _mm256_sign_epi16(a, _mm256_or_si256(sign, splat(1))); /* A sign of 0 would clear a. */
}

static inline vec if_equal(vec a, vec b, vec yes, vec no)
{
    return _mm256_blendv_epi8(no, yes, _mm256_cmpeq_epi16(a, b));
}

static inline uint32_t negative_lanes(vec a)
{
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1)));
}

#include "ldpc_cpu/kernels_body.h"

const ldpc_kernels ldpc_avx2_kernels = KERNELS_NAMED("avx2");
