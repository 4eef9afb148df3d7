#include "support/symbol_channel.h"

#include <math.h>

#include "base/arith.h"
#include "base/random.h"
#include "qcrx/decoder.h"
#include "rx/dsp/demod/demapper.h"

enum { BLOCK = 1024, NOISE_STREAM = 1, WALK_STREAM = 2 };

void add_symbol_noise(float complex *symbols, size_t count, const symbol_channel *channel)
{
    const float deviation = (float)sqrt(pow(10, -channel->esn0_db / 10) / 2);
    for (size_t first = 0; first < count; first += BLOCK) {
        float normals[2 * BLOCK];
        random_fill_normals(normals, COUNT_OF(normals),
                            (random_sequence){channel->seed, first, NOISE_STREAM});
        for (size_t i = 0; i < MIN(BLOCK, count - first); i++)
            symbols[first + i] += deviation * (normals[2 * i] + I * normals[2 * i + 1]);
    }
}

void add_symbol_carrier(float complex *symbols, size_t count, const symbol_channel *channel)
{
    double walk = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        float normals[BLOCK];
        random_fill_normals(normals, BLOCK, (random_sequence){channel->seed, first, WALK_STREAM});
        for (size_t i = 0; i < MIN(BLOCK, count - first); i++) {
            walk += normals[i] * (first + i == 0 ? 1 : channel->walk_deg / 360);
            const double time = (double)(first + i) - (double)count / 2;
            const double turns = walk + time * (channel->frequency + channel->drift * time / 2);
            const float angle = (float)(2 * M_PI * (turns - rint(turns)));
            symbols[first + i] *= cosf(angle) + I * sinf(angle);
        }
    }
}

void ideal_llrs(int8_t *llr, const llr_order *order, const constellation *table, const float complex *symbols,
                size_t count, double esn0_db)
{
    const float esn0 = (float)pow(10, esn0_db / 10);
    for (size_t first = 0; first < count; first += BLOCK) {
        float re[BLOCK] = {0}, im[BLOCK] = {0}, precision[BLOCK] = {0};
        int8_t planes[CONSTELLATION_MAX_BITS][BLOCK];
        const size_t n_symbols = MIN(BLOCK, count - first);
        for (size_t i = 0; i < n_symbols; i++) {
            re[i] = crealf(symbols[first + i]);
            im[i] = cimagf(symbols[first + i]);
            precision[i] = esn0;
        }
        demap_exact((int8_t *)planes, table, &(noisy_symbols){{re, im}, precision, BLOCK});
        for (unsigned bit = 0; bit < table->n_bits; bit++)
            for (size_t i = 0; i < n_symbols && first + i + order->n_padding[bit] < count; i++)
                llr[order->first_of_bit[bit] + (first + i) * order->symbol_stride] = planes[bit][i];
    }
}

double llr_information(const int8_t *llr, const uint8_t *bits, size_t count)
{
    size_t histogram[2 * INT8_MAX + 1] = {0};
    for (size_t i = 0; i < count; i++)
        histogram[INT8_MAX + (get_bit(bits, i) ? -llr[i] : llr[i])]++;
    double doubt = 0;
    for (int steps = -INT8_MAX; steps <= INT8_MAX; steps++)
        doubt +=
            (double)histogram[INT8_MAX + steps] * log2(1 + exp(-(double)steps / QCRX_LLR_STEPS_PER_UNIT));
    return 1 - doubt / (double)count;
}
