/* The vector layer of the coarse kernels, in AVX-512. */
#include <immintrin.h>
#include <stdint.h>

typedef int8_t scalar;
typedef __m512i vec;

static inline vec splat(scalar a)
{
    return _mm512_set1_epi8(a);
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
    return _mm512_adds_epi8(a, b);
}

static inline vec subtract(vec a, vec b)
{
    return _mm512_subs_epi8(a, b);
}

static inline vec absolute(vec a)
{
    return _mm512_abs_epi8(a);
}

static inline vec least(vec a, vec b)
{
    return _mm512_min_epu8(a, b);
}

static inline vec excess(vec a, vec b)
{
    return _mm512_subs_epu8(a, b);
}

static inline vec flip(vec a, vec b)
{
    return _mm512_xor_si512(a, b);
}

static inline uint64_t negative_lanes(vec a)
{
    return _mm512_movepi8_mask(a);
}

static inline vec signed_reply(vec a, vec sign)
{
    return _mm512_mask_sub_epi8(a, _mm512_movepi8_mask(sign), splat(0), a);
}

#include "ldpc_cpu/kernels/coarse.h"

const ldpc_kernels ldpc_coarse_avx512 = COARSE_KERNELS;
