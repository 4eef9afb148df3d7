/* The vector layer of kernels_body.h, in NEON. */
#include <arm_neon.h>
#include <stdint.h>

typedef int16x8_t vec;
enum { LANES = 8 };

static inline vec splat(int16_t value)
{
    return vdupq_n_s16(value);
}

static inline vec load(const int16_t *from)
{
    return vld1q_s16(from);
}

static inline void store(int16_t *to, vec a)
{
    vst1q_s16(to, a);
}

static inline vec add(vec a, vec b)
{
    return vqaddq_s16(a, b);
}

static inline vec subtract(vec a, vec b)
{
    return vqsubq_s16(a, b);
}

static inline vec absolute(vec a)
{
    return vabsq_s16(a);
}

static inline vec least(vec a, vec b)
{
    return vreinterpretq_s16_u16(vminq_u16(vreinterpretq_u16_s16(a), vreinterpretq_u16_s16(b)));
}

static inline vec greatest(vec a, vec b)
{
    return vreinterpretq_s16_u16(vmaxq_u16(vreinterpretq_u16_s16(a), vreinterpretq_u16_s16(b)));
}

static inline vec excess(vec a, vec b)
{
    return vreinterpretq_s16_u16(vqsubq_u16(vreinterpretq_u16_s16(a), vreinterpretq_u16_s16(b)));
}

static inline vec multiply(vec a, vec b)
{
    return vmulq_s16(a, b);
}

static inline vec multiply_fraction(vec a, vec b)
{
    return vqrdmulhq_s16(a, b);
}

static inline vec flip(vec a, vec b)
{
    return veorq_s16(a, b);
}

static inline vec with_sign(vec a, vec sign)
{
    return vbslq_s16(vcltzq_s16(sign), vnegq_s16(a), a);
}

static inline vec if_equal(vec a, vec b, vec yes, vec no)
{
    return vbslq_s16(vceqq_s16(a, b), yes, no);
}

static inline uint32_t negative_lanes(vec a)
{
    const uint16x8_t weights = {1, 2, 4, 8, 16, 32, 64, 128};
    return vaddvq_u16(vandq_u16(vcltzq_s16(a), weights));
}

#include "ldpc_cpu/kernels_body.h"

const ldpc_kernels ldpc_neon_kernels = KERNELS_NAMED("neon");
