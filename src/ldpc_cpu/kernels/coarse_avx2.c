/* The vector layer of the coarse kernels, in AVX2. */
#include <immintrin.h>
#include <stdint.h>

typedef int8_t scalar;
typedef __m256i vec;

static inline vec splat(scalar a)
{
    return _mm256_set1_epi8(a);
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
    return _mm256_adds_epi8(a, b);
}

static inline vec subtract(vec a, vec b)
{
    return _mm256_subs_epi8(a, b);
}

static inline vec absolute(vec a)
{
    return _mm256_abs_epi8(a);
}

static inline vec least(vec a, vec b)
{
    return _mm256_min_epu8(a, b);
}

static inline vec excess(vec a, vec b)
{
    return _mm256_subs_epu8(a, b);
}

static inline vec flip(vec a, vec b)
{
    return _mm256_xor_si256(a, b);
}

static inline uint64_t negative_lanes(vec a)
{
    return (uint32_t)_mm256_movemask_epi8(a);
}

static inline vec signed_reply(vec a, vec sign)
{
    return _mm256_sign_epi8(a, _mm256_or_si256(sign, splat(1))); /* A sign of 0 would clear a. */
}

#include "ldpc_cpu/kernels/coarse.h"

const ldpc_kernels ldpc_coarse_avx2 = COARSE_KERNELS;
