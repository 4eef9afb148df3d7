/* Hard decisions come with a magnitude that says nothing, such as 1 or 127. But tuned min-sum's offset and
 * caps suit the LLRs of a code's waterfall, so such a frame is brought to their size. Each back end counts a
 * frame's LLRs in its own way, and decides and resizes with these functions. */
#pragma once

#include <math.h>

#include "base/arith.h"
#include "qcrx/decoder.h"

enum {
    LLR_WEAK_PARTS_OF_MEAN = 4,
    LLR_PARITY_BITS_PER_WEAK = 16, /* A waterfall has about 2, so true LLRs with more decode at any size. */
    LLR_GLANCE_COUNT = 256,
    LLR_GAIN_BITS = 8,
    LLR_UNIT_GAIN = 1 << LLR_GAIN_BITS,
};

/* A zero is an erasure, and not weak. */
typedef struct {
    uint32_t n_nonzero, sum_steps, n_weak;
} llr_census;

typedef struct {
    uint16_t factor;     /* In parts of LLR_UNIT_GAIN; 0 for a frame that is not of hard decisions. */
    uint8_t limit_steps; /* The largest magnitude that still fits once it is amplified. */
} llr_gain;

HOST_DEVICE uint8_t llr_magnitude(int8_t llr)
{
    return (uint8_t)(llr < 0 ? -llr : llr);
}

/* The largest magnitude that is weak. It needs only the census's first two counts. */
HOST_DEVICE uint8_t llr_weak_steps(llr_census census)
{
    return (uint8_t)(census.sum_steps / MAX(census.n_nonzero, 1) / LLR_WEAK_PARTS_OF_MEAN);
}

/* How many of a frame's first LLRs a glance takes. */
HOST_DEVICE uint32_t llr_glance_count(uint32_t n_sent)
{
    return MIN(n_sent, (uint32_t)LLR_GLANCE_COUNT);
}

/* By a glance alone, with a wide allowance for chance. */
HOST_DEVICE bool llrs_are_plainly_soft(llr_census glance, uint32_t k, uint32_t n_sent)
{
    const double n_allowed = llr_glance_count(n_sent) * (1 - (double)k / n_sent) / LLR_PARITY_BITS_PER_WEAK;
    return glance.n_weak > 2 * n_allowed + 2;
}

/* A fit to the LLR of the binary symmetric channel whose capacity is the rate. */
HOST_DEVICE double llr_at_capacity(double rate)
{
    const double base = 1, slope = 1.5;
    return base - slope * log(1 - rate);
}

/* A frame is of hard decisions if next to none of its LLRs is much weaker than the others. */
HOST_DEVICE llr_gain llr_gain_of_hard_decisions(llr_census frame, uint32_t k)
{
    llr_gain gain = {0, 0};
    if (frame.n_nonzero <= k || frame.n_weak > (frame.n_nonzero - k) / LLR_PARITY_BITS_PER_WEAK)
        return gain;
    const double mean_steps = (double)frame.sum_steps / frame.n_nonzero;
    const double wanted_steps = QCRX_LLR_STEPS_PER_UNIT * llr_at_capacity((double)k / frame.n_nonzero);
    gain.factor = (uint16_t)(MIN(wanted_steps, INT8_MAX) / mean_steps * LLR_UNIT_GAIN);
    gain.limit_steps = (uint8_t)MIN(UINT8_MAX, INT8_MAX * LLR_UNIT_GAIN / gain.factor);
    return gain;
}

/* Rounds away from zero, so that no LLR loses its sign. */
HOST_DEVICE int8_t llr_amplify(int8_t llr, llr_gain gain)
{
    const uint16_t almost_a_step = LLR_UNIT_GAIN - 1;
    const uint8_t steps = MIN(llr_magnitude(llr), gain.limit_steps);
    const int8_t size = (int8_t)((uint16_t)(steps * gain.factor + almost_a_step) >> LLR_GAIN_BITS);
    return (int8_t)(llr < 0 ? -size : size);
}
