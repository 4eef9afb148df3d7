/* The vector layer of the fine kernels, in NEON. */
#include <arm_neon.h>
#include <stdint.h>

typedef int16_t scalar;
typedef int16x8_t vec;

static inline vec splat(scalar a)
{
    return vdupq_n_s16(a);
}

static inline vec load(const scalar *from)
{
    return vld1q_s16(from);
}

static inline void store(scalar *to, vec a)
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

static inline vec excess(vec a, vec b)
{
    return vreinterpretq_s16_u16(vqsubq_u16(vreinterpretq_u16_s16(a), vreinterpretq_u16_s16(b)));
}

static inline vec flip(vec a, vec b)
{
    return veorq_s16(a, b);
}

static inline uint64_t negative_lanes(vec a)
{
    const uint16x8_t weights = {1, 2, 4, 8, 16, 32, 64, 128};
    return vaddvq_u16(vandq_u16(vcltzq_s16(a), weights));
}

static inline vec greatest(vec a, vec b)
{
    return vreinterpretq_s16_u16(vmaxq_u16(vreinterpretq_u16_s16(a), vreinterpretq_u16_s16(b)));
}

static inline vec multiply(vec a, vec b)
{
    return vmulq_s16(a, b);
}

static inline vec multiply_fraction(vec a, vec b)
{
    return vqrdmulhq_s16(a, b);
}

static inline vec sign_of(vec a)
{
    return vshrq_n_s16(a, 15);
}

#include "ldpc_cpu/kernels/fine.h"

const ldpc_kernels ldpc_fine_neon = FINE_KERNELS;
