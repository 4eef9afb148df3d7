/* The vector layer of the fine kernels, in AVX2. */
#include <immintrin.h>
#include <stdint.h>

typedef int16_t scalar;
typedef __m256i vec;

static inline vec splat(scalar a)
{
    return _mm256_set1_epi16(a);
}

static inline vec load(const scalar *from)
{
    return _mm256_loadu_si256((const vec *)from);
}

static inline void store(scalar *to, vec a)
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

static inline vec excess(vec a, vec b)
{
    return _mm256_subs_epu16(a, b);
}

static inline vec flip(vec a, vec b)
{
    return _mm256_xor_si256(a, b);
}

static inline uint64_t negative_lanes(vec a)
{
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1)));
}

static inline vec greatest(vec a, vec b)
{
    return _mm256_max_epu16(a, b);
}

static inline vec multiply(vec a, vec b)
{
    return _mm256_mullo_epi16(a, b);
}

static inline vec multiply_fraction(vec a, vec b)
{
    return _mm256_mulhrs_epi16(a, b);
}

static inline vec sign_of(vec a)
{
    return _mm256_srai_epi16(a, 15);
}

#include "ldpc_cpu/kernels/fine.h"

const ldpc_kernels ldpc_fine_avx2 = FINE_KERNELS;
