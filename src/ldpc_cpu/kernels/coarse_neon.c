/* The vector layer of the coarse kernels, in NEON. */
#include <arm_neon.h>
#include <stdint.h>

typedef int8_t scalar;
typedef int8x16_t vec;

static inline vec splat(scalar a)
{
    return vdupq_n_s8(a);
}

static inline vec load(const scalar *from)
{
    return vld1q_s8(from);
}

static inline void store(scalar *to, vec a)
{
    vst1q_s8(to, a);
}

static inline vec add(vec a, vec b)
{
    return vqaddq_s8(a, b);
}

static inline vec subtract(vec a, vec b)
{
    return vqsubq_s8(a, b);
}

static inline vec absolute(vec a)
{
    return vabsq_s8(a);
}

static inline vec least(vec a, vec b)
{
    return vreinterpretq_s8_u8(vminq_u8(vreinterpretq_u8_s8(a), vreinterpretq_u8_s8(b)));
}

static inline vec excess(vec a, vec b)
{
    return vreinterpretq_s8_u8(vqsubq_u8(vreinterpretq_u8_s8(a), vreinterpretq_u8_s8(b)));
}

static inline vec flip(vec a, vec b)
{
    return veorq_s8(a, b);
}

static inline uint64_t negative_lanes(vec a)
{
    const uint8x8_t weights = {1, 2, 4, 8, 16, 32, 64, 128};
    const uint8x16_t negative = vcltzq_s8(a);
    return vaddv_u8(vand_u8(vget_low_u8(negative), weights)) |
           (uint64_t)vaddv_u8(vand_u8(vget_high_u8(negative), weights)) << 8;
}

static inline vec signed_reply(vec a, vec sign)
{
    return vbslq_s8(vcltzq_s8(sign), vnegq_s8(a), a);
}

#include "ldpc_cpu/kernels/coarse.h"

const ldpc_kernels ldpc_coarse_neon = COARSE_KERNELS;
