#include "rx/dsp/demod/demapper.h"

#include "base/cpu.h"
#include "rx/dsp/demod/pruned_demapper.h"
#include "rx/dsp/demod/symbol_tile.h"

enum { GROUP_BITS = 3 }; /* So many of a label's bits are summed without a branch. */

#ifdef __CUDACC__
#define UNROLL_GROUP TEAM_UNROLL
#elif defined(QCRX_SANITIZED)
#define UNROLL_GROUP /* GCC refuses to unroll a loop whose condition a sanitizer checks. */
#else
#define UNROLL_GROUP _Pragma("GCC unroll 8")
#endif

/* By a bit's place in the label, from the lowest: the weights of the labels in which it is 0, and 1. */
typedef struct {
    tile_row zero[CONSTELLATION_MAX_BITS], one[CONSTELLATION_MAX_BITS];
    tile_row latest_zeros[CONSTELLATION_MAX_BITS]; /* Of the latest run of labels in which it was 0. */
} bit_sums;

/* Takes the labels that share all but their lowest `n_low_bits`, a constant, and leaves their total in `run`.
 */
LANE_INLINE void add_group(bit_sums *sums, tile_row run, const symbol_tile *tile, const complex_float *points,
                           int n_low_bits)
{
    lane_complex group[1 << GROUP_BITS];
    for (int label = 0; label < 1 << n_low_bits; label++)
        group[label] = lane_get(points, label);
    for (int i = 0; i < TILE_LANES; i++) {
        float weights[1 << GROUP_BITS] = {0};
        UNROLL_GROUP
        for (int label = 0; label < 1 << n_low_bits; label++)
            weights[label] = weight_of(tile, i, group[label]);
        UNROLL_GROUP
        for (int place = 0; place < n_low_bits; place++) {
            UNROLL_GROUP
            for (int pair = 0; pair < 1 << (n_low_bits - 1 - place); pair++) {
                sums->zero[place][i] += weights[2 * pair];
                sums->one[place][i] += weights[2 * pair + 1];
                weights[pair] = weights[2 * pair] + weights[2 * pair + 1];
            }
        }
        run[i] = weights[0];
    }
}

/* Runs of labels join up as the carries of a binary counter do, so all the bits together take three additions
 * a point, and no weight need be kept. */
LANE_INLINE void carry_run(bit_sums *sums, tile_row run, unsigned first_label, int n_low_bits)
{
    TEAM_UNROLL
    for (int place = n_low_bits; place < CONSTELLATION_MAX_BITS; place++) {
        if (!(first_label >> place & 1)) {
            for (int i = 0; i < TILE_LANES; i++)
                sums->zero[place][i] += sums->latest_zeros[place][i] = run[i];
            return;
        }
        for (int i = 0; i < TILE_LANES; i++) {
            sums->one[place][i] += run[i];
            run[i] += sums->latest_zeros[place][i];
        }
    }
}

LANE_INLINE void add_points(bit_sums *sums, const symbol_tile *tile, const constellation *table,
                            int n_low_bits)
{
    for (unsigned label = 0; label < constellation_size(table); label += 1U << n_low_bits) {
        tile_row run;
        add_group(sums, run, tile, table->points + label, n_low_bits);
        carry_run(sums, run, label, n_low_bits);
    }
}

/*     for each symbol y, a tile of them at once:
 *         for each label: weight = exp(-|y - point[label]|^2 / N0)
 *         for each bit: LLR = log(the weights where it is 0 / the weights where it is 1) */
VECTORISED static void demap_by_sums(int8_t *restrict llr, const constellation *table,
                                     const noisy_symbols *symbols)
{
    const size_t count = symbols->count;
    const int n_bits = (int)table->n_bits;
    TEAM_FOR (index, count / TILE_LANES) {
        alignas(sizeof(tile_row)) symbol_tile tile;
        alignas(sizeof(tile_row)) bit_sums sums;
        load_tile(&tile, table, symbols, (size_t)index * TILE_LANES);
        TEAM_UNROLL
        for (int place = 0; place < CONSTELLATION_MAX_BITS; place++)
            for (int i = 0; i < TILE_LANES; i++)
                sums.zero[place][i] = sums.one[place][i] = 0;
        if (n_bits >= GROUP_BITS)
            add_points(&sums, &tile, table, GROUP_BITS);
        else
            add_points(&sums, &tile, table, 1);
        TEAM_UNROLL
        for (int place = 0; place < CONSTELLATION_MAX_BITS; place++) {
            if (place >= n_bits)
                break;
            int8_t *out = llr + (n_bits - 1 - place) * count + (size_t)index * TILE_LANES;
            for (int i = 0; i < TILE_LANES; i++)
                out[i] = llr_of_weights(sums.zero[place][i], sums.one[place][i]);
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
#ifdef TEAM_IS_ALONE
    if (table->n_bits >= PRUNED_LEAST_BITS) {
        demap_pruned(llr, table, symbols);
        return;
    }
#endif
    lane_complex axes[2];
    if (!find_axes(axes, table)) {
        demap_by_sums(llr, table, symbols);
        return;
    }
    for (unsigned bit = 0; bit < table->n_bits; bit++)
        demap_along(llr + bit * symbols->count, axes[bit], *symbols);
}

VECTORISED static void expect_symbols(split_complex mean, float *energy, const constellation *table,
                                      const noisy_symbols *symbols)
{
    TEAM_FOR (index, symbols->count / TILE_LANES) {
        const size_t first = (size_t)index * TILE_LANES;
        alignas(sizeof(tile_row)) symbol_tile tile;
        load_tile(&tile, table, symbols, first);
        tile_row total = {0}, re = {0}, im = {0}, power = {0};
        for (size_t label = 0; label < constellation_size(table); label++) {
            const lane_complex point = lane_get(table->points, label);
            for (int i = 0; i < TILE_LANES; i++) {
                const float weight = weight_of(&tile, i, point);
                total[i] += weight;
                re[i] += weight * point.re;
                im[i] += weight * point.im;
                power[i] += weight * lane_power(point);
            }
        }
#pragma omp simd
        for (int i = 0; i < TILE_LANES; i++) {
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
