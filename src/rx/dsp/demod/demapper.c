#include "rx/dsp/demod/demapper.h"

#include "base/cpu.h"
#include "qcrx/decoder.h"

enum { TILE = TEAM_LANES(DEMAPPER_TILE_SYMBOLS) };

/* Far enough below the largest LLR to change none, and far from underflow. */
#define LEAST_LOG2_WEIGHT (-40.0f)

typedef float tile_row[TILE];

/* Each point's likelihood, over that of the likeliest. */
LANE_INLINE void weigh_points(tile_row *restrict weights, const constellation *table,
                              const noisy_symbols *symbols, size_t first)
{
    const float *re = symbols->values.re + first, *im = symbols->values.im + first;
    const float *precision = symbols->precision + first;
    const size_t n_points = constellation_size(table);
    tile_row best;
    for (int i = 0; i < TILE; i++)
        best[i] = -INFINITY;
    for (size_t label = 0; label < n_points; label++) {
        const lane_complex point = lane_get(table->points, label);
        const float half_energy = lane_power(point) / 2;
        for (int i = 0; i < TILE; i++) {
            weights[label][i] = re[i] * point.re - half_energy + im[i] * point.im;
            best[i] = lane_max(best[i], weights[label][i]);
        }
    }
    tile_row scale;
    for (int i = 0; i < TILE; i++)
        scale[i] = 2 * LOG2_E * precision[i];
    for (size_t label = 0; label < n_points; label++)
        for (int i = 0; i < TILE; i++)
            weights[label][i] =
                lane_exp2(lane_max((weights[label][i] - best[i]) * scale[i], LEAST_LOG2_WEIGHT));
}

/* The first bit splits the labels in halves. Folding one half on the other leaves the same task for the rest,
 * so all the bits together take three additions a point.
 *
 *     for each symbol y, a tile of them at once:
 *         weight[label] = exp(-|y - point[label]|^2 / N0)
 *         for each bit, from the highest:
 *             LLR = log(sum of the lower half's weights / sum of the upper half's)
 *             add the upper half to the lower, and keep only that */
VECTORISED static TEAM_NO_INLINE void demap_by_sums(int8_t *restrict llr, const constellation *table,
                                                    const noisy_symbols *symbols)
{
    alignas(64) tile_row weights[CONSTELLATION_MAX_POINTS];
    const size_t count = symbols->count;
    TEAM_FOR (tile, count / TILE) {
        const size_t first = (size_t)tile * TILE;
        weigh_points(weights, table, symbols, first);
        for (unsigned bit = 0; bit < table->n_bits; bit++) {
            const size_t half = constellation_size(table) >> (bit + 1);
            tile_row zero, one;
            for (int i = 0; i < TILE; i++)
                zero[i] = one[i] = 0;
            for (size_t label = 0; label < half; label++)
#pragma omp simd
                for (int i = 0; i < TILE; i++) {
                    zero[i] += weights[label][i];
                    one[i] += weights[half + label][i];
                    weights[label][i] += weights[half + label][i];
                }
            int8_t *out = llr + bit * count + first;
            for (int i = 0; i < TILE; i++)
                out[i] = to_steps(QCRX_LLR_STEPS_PER_UNIT * LN_2 * lane_log2(zero[i] / one[i]));
        }
    }
}

/* In BPSK and Gray-coded QPSK each bit has an axis of its own, and its LLR is linear along it. */
TWIN static bool find_axes(lane_complex axes[2], const constellation *table)
{
    const float tolerance = 1e-5f, least_power = tolerance * tolerance;
    const lane_complex first = lane_get(table->points, 0), second = lane_get(table->points, 1);
    if (table->n_bits == 1) {
        axes[0] = first;
        return lane_power(lane_plus(first, second)) < least_power;
    }
    axes[0] = lane_scaled(lane_plus(first, second), 0.5f);
    axes[1] = lane_scaled(lane_minus(first, second), 0.5f);
    return table->n_bits == 2 && lane_power(lane_plus(first, lane_get(table->points, 3))) < least_power &&
           lane_power(lane_plus(second, lane_get(table->points, 2))) < least_power &&
           fabsf(lane_times(axes[0], lane_conjugate(axes[1])).re) < tolerance;
}

VECTORISED static void demap_along(int8_t *restrict llr, lane_complex axis, noisy_symbols symbols)
{
    const float re = 4 * QCRX_LLR_STEPS_PER_UNIT * axis.re, im = 4 * QCRX_LLR_STEPS_PER_UNIT * axis.im;
    TEAM_FOR (i, symbols.count)
        llr[i] = to_steps(symbols.precision[i] * (symbols.values.re[i] * re + symbols.values.im[i] * im));
}

TWIN void demap_exact(int8_t *llr, const constellation *table, const noisy_symbols *symbols)
{
    lane_complex axes[2];
    if (!find_axes(axes, table)) {
        demap_by_sums(llr, table, symbols);
        return;
    }
    for (unsigned bit = 0; bit < table->n_bits; bit++)
        demap_along(llr + bit * symbols->count, axes[bit], *symbols);
}

VECTORISED static TEAM_NO_INLINE void expect_symbols(split_complex mean, float *energy,
                                                     const constellation *table, const noisy_symbols *symbols)
{
    alignas(64) tile_row weights[CONSTELLATION_MAX_POINTS];
    TEAM_FOR (tile, symbols->count / TILE) {
        const size_t first = (size_t)tile * TILE;
        weigh_points(weights, table, symbols, first);
        tile_row total = {0}, re = {0}, im = {0}, power = {0};
        for (size_t label = 0; label < constellation_size(table); label++) {
            const lane_complex point = lane_get(table->points, label);
            for (int i = 0; i < TILE; i++) {
                total[i] += weights[label][i];
                re[i] += weights[label][i] * point.re;
                im[i] += weights[label][i] * point.im;
                power[i] += weights[label][i] * lane_power(point);
            }
        }
#pragma omp simd
        for (int i = 0; i < TILE; i++) {
            const float share = 1 / total[i];
            split_set(mean, first + i, (lane_complex){re[i] * share, im[i] * share});
            energy[first + i] = power[i] * share;
        }
    }
}

TWIN void demap_expected(split_complex mean, float *energy, const constellation *table,
                         const noisy_symbols *symbols)
{
    expect_symbols(mean, energy, table, symbols);
}
