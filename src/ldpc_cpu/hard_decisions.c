#include "ldpc_cpu/hard_decisions.h"

#include "base/cpu.h"
#include "ldpc/hard_decisions.h"

VECTORISED static uint32_t add_up_magnitudes(const int8_t *llr, size_t count)
{
    uint32_t sum_steps = 0;
    for (size_t i = 0; i < count; i++)
        sum_steps += llr_magnitude(llr[i]);
    return sum_steps;
}

VECTORISED static uint32_t count_magnitudes_up_to(const int8_t *llr, size_t count, uint8_t most_steps)
{
    uint32_t n_found = 0;
    for (size_t i = 0; i < count; i++)
        n_found += llr_magnitude(llr[i]) <= most_steps;
    return n_found;
}

static llr_census take_census(const int8_t *llr, uint32_t count)
{
    const uint32_t n_zero = count_magnitudes_up_to(llr, count, 0);
    llr_census census = {.n_nonzero = count - n_zero, .sum_steps = add_up_magnitudes(llr, count)};
    census.n_weak = count_magnitudes_up_to(llr, count, llr_weak_steps(census)) - n_zero;
    return census;
}

VECTORISED static void amplify_llrs(int8_t *restrict resized, const int8_t *restrict llr, size_t count,
                                    llr_gain gain)
{
    for (size_t i = 0; i < count; i++)
        resized[i] = llr_amplify(llr[i], gain);
}

float ldpc_resize_hard_decisions(int8_t *resized, const int8_t *llr, const qcrx_code *code)
{
    if (llrs_are_plainly_soft(take_census(llr, llr_glance_count(code->n_sent)), code->k, code->n_sent))
        return 0;
    const llr_gain gain = llr_gain_of_hard_decisions(take_census(llr, code->n_sent), code->k);
    if (gain.factor)
        amplify_llrs(resized, llr, code->n_sent, gain);
    return (float)gain.factor / LLR_UNIT_GAIN;
}
