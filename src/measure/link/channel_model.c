#include "measure/link/channel_model.h"

#include <math.h>

#include "base/arith.h"

static const uint32_t bits_of_modulation[] = {
    [MODULATION_BPSK] = 1,  [MODULATION_QPSK] = 2,   [MODULATION_8PSK] = 3,     [MODULATION_16QAM] = 4,
    [MODULATION_64QAM] = 6, [MODULATION_256QAM] = 8, [MODULATION_1024QAM] = 10,
};

uint32_t modulation_bits(modulation_kind modulation)
{
    return bits_of_modulation[modulation];
}

modulation_kind nr_modulation(uint32_t qm)
{
    modulation_kind modulation = MODULATION_BPSK;
    while (modulation < MODULATION_1024QAM && modulation_bits(modulation) < qm)
        modulation++;
    return modulation;
}

size_t channel_symbols(const channel_model *model, size_t n_bits)
{
    return divide_up(n_bits, modulation_bits(model->modulation));
}

float channel_sigma(double esn0_db)
{
    return (float)sqrt(1 / (2 * pow(10, esn0_db / 10)));
}

bool channel_is_plain(const channel_model *model)
{
    return model->modulation == MODULATION_BPSK && model->fading == FADING_NONE;
}

/* With s = 1 - 2 b for each bit, the level is s0, s0 (2 - s1), s0 (4 - s1 (2 - s2)), and so on. */
static void place_pam_points(channel_plan *plan)
{
    const uint32_t n_points = 1U << plan->n_part_bits;
    const float symbol_energy = (float)(plan->n_parts * (n_points * n_points - 1)) / 3;
    for (uint32_t label = 0; label < n_points; label++) {
        int level = 0;
        for (uint32_t bit = plan->n_part_bits, centre = 1; bit-- > 0; centre *= 2)
            level = (label >> bit & 1 ? -1 : 1) * ((int)centre - level);
        plan->re[label] = (float)level / sqrtf(symbol_energy);
    }
}

/* The reflected Gray code goes round the circle, its highest bit being the symbol's first. */
static void place_8psk_points(channel_plan *plan)
{
    static const uint8_t label_at[] = {0, 4, 6, 2, 3, 7, 5, 1};
    for (size_t i = 0; i < COUNT_OF(label_at); i++) {
        plan->re[label_at[i]] = cosf((float)M_PI_4 * (float)i);
        plan->im[label_at[i]] = sinf((float)M_PI_4 * (float)i);
    }
}

channel_plan channel_plan_make(const channel_model *model, size_t n_bits, float sigma)
{
    const uint32_t n_symbol_bits = modulation_bits(model->modulation), n_parts = n_symbol_bits % 2 ? 1 : 2;
    channel_plan plan = {
        .model = *model,
        .sigma = sigma,
        .n_bits = (uint32_t)n_bits,
        .n_symbols = (uint32_t)channel_symbols(model, n_bits),
        .n_index_bits = 32 - (uint32_t)__builtin_clz(((uint32_t)n_bits - 1) | 1),
        .n_parts = n_parts,
        .n_part_bits = n_symbol_bits / n_parts,
        .is_complex = model->modulation == MODULATION_8PSK,
    };
    plan.model.coherence_symbols = MAX(model->coherence_symbols, 1);
    if (plan.is_complex)
        place_8psk_points(&plan);
    else
        place_pam_points(&plan);
    return plan;
}
