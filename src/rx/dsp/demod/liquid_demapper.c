#include "rx/dsp/demod/liquid_demapper.h"

#include <stdlib.h>

#include <liquid/liquid.h>

#include "qcrx/decoder.h"

enum { SOFT_BIT_SIZES = 1 + LIQUID_SOFTBIT_1 - LIQUID_SOFTBIT_ERASURE };

static float expected_sign(float steps)
{
    return 1 - 2 / (1 + lane_exp2(lane_max(lane_min(steps * LOG2_E / QCRX_LLR_STEPS_PER_UNIT, 30), -30)));
}

/* Logistic regression by bisection: at the best scale, the soft bits expect of their own product with
 * the sign sent what the exact LLRs expect of it. */
static float fit_scale(const size_t n_of_size[SOFT_BIT_SIZES], double exact_product)
{
    float low = 0, high = INT8_MAX;
    for (int halving = 0; halving < 16; halving++) {
        const float scale = (low + high) / 2;
        double product = 0;
        for (int size = 1; size < SOFT_BIT_SIZES; size++)
            product += (double)n_of_size[size] * size * expected_sign(scale * (float)size);
        *(product < exact_product ? &low : &high) = scale;
    }
    return high;
}

bool demap_liquid(int8_t *llr, const constellation *table, const noisy_symbols *symbols)
{
    modemcf modem = modemcf_create((modulation_scheme)table->liquid_scheme);
    if (!modem)
        return false;
    size_t n_of_size[SOFT_BIT_SIZES] = {0};
    double exact_product = 0;
    for (size_t i = 0; i < symbols->count; i++) {
        unsigned label;
        unsigned char soft[CONSTELLATION_MAX_BITS];
        modemcf_demodulate_soft(modem, symbols->values.re[i] + I * symbols->values.im[i], &label, soft);
        for (unsigned bit = 0; bit < table->n_bits; bit++) {
            int8_t *place = &llr[bit * symbols->count + i];
            const int value = symbols->precision[i] > 0 ? LIQUID_SOFTBIT_ERASURE - soft[bit] : 0;
            exact_product += (float)value * expected_sign(*place);
            n_of_size[abs(value)]++;
            *place = (int8_t)value;
        }
    }
    modemcf_destroy(modem);

    const float scale = fit_scale(n_of_size, exact_product);
    for (size_t i = 0; i < table->n_bits * symbols->count; i++)
        llr[i] = to_steps(scale * (float)llr[i]);
    return true;
}
