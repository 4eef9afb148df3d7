/* A check's arithmetic in 8 bits, for body.h: offset min-sum. The vector layer must also have
 * signed_reply(a, sign), which is -a where `sign` is negative. */
#pragma once

#include "ldpc_cpu/kernels.h"

/* One reply can overturn the surest channel value, and a saturated posterior outlasts two replies. */
enum { STEPS_PER_UNIT = 4, OFFSET_STEPS = 2, CAP_STEPS = 42, CHANNEL_CAP_STEPS = 40 };

typedef struct {
    vec offset, cap, positive;
} rule_constants;

static inline rule_constants constants_for(ldpc_rule rule, ldpc_fine_correction correction)
{
    (void)rule;
    (void)correction;
    return (rule_constants){splat(OFFSET_STEPS), splat(CAP_STEPS), splat(0)};
}

static inline vec magnitude(vec a, rule_constants constants)
{
    return excess(absolute(a), constants.offset);
}

static inline vec sign_of(vec a)
{
    return a;
}

static inline vec combine(ldpc_rule rule, vec a, vec b)
{
    (void)rule;
    return least(a, b);
}

/* Halves round away from zero, so that no LLR loses its sign. */
static inline scalar value_of_llr(int8_t llr)
{
    const int8_t floored = (int8_t)MAX(llr, -2 * CHANNEL_CAP_STEPS),
                 capped = (int8_t)MIN(floored, 2 * CHANNEL_CAP_STEPS);
    return (scalar)((int8_t)(capped + (capped > 0)) >> 1);
}

#include "ldpc_cpu/kernels/body.h"

#define COARSE_KERNELS KERNELS_WITH_RULES(update_min_sum)
