/* LLRs, from floating point to the decoder's steps. */
#include <math.h>

#include "base/cpu.h"
#include "base/error.h"
#include "qcrx/decoder.h"

/* Returns whether there was a NaN. No branch, so that it vectorises. */
VECTORISED static bool round_to_steps(int8_t *restrict steps, const float *restrict llr, size_t count)
{
    int any_nan = 0;
    for (size_t i = 0; i < count; i++) {
        float scaled = llr[i] * QCRX_LLR_STEPS_PER_UNIT;
        any_nan |= isnan(scaled);
        scaled = scaled < INT8_MAX ? scaled : INT8_MAX;
        scaled = scaled > -INT8_MAX ? scaled : -INT8_MAX;
        steps[i] = (int8_t)rintf(scaled);
    }
    return any_nan;
}

qcrx_status qcrx_llr_quantize(int8_t *steps, const float *llr, size_t count)
{
    if (count > 0 && !(steps && llr))
        return FAIL(QCRX_ERR_ARGUMENT, "steps or llr is NULL");
    if (!round_to_steps(steps, llr, count))
        return QCRX_OK;
    size_t first = 0;
    while (!isnan(llr[first]))
        first++;
    return FAIL(QCRX_ERR_INPUT, "LLR %zu is NaN", first);
}
