#include "rx/dsp/equalise/compression.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/demod/symbol_tile.h"
#include "rx/dsp/demod/work_space.h"
#include "rx/dsp/equalise/decisions.h"

enum {
    MOST_SYMBOLS = 4096,
    N_ROUNDS = 2,
    STEPS_A_ROUND = 3,
    N_TWISTS = 15,
    TWIST_WEIGHTS = 1 << 20 /* Symbols times points, for each. */
};

static const float TWIST_STEP_DEG = 0.8f; /* For each unit of energy. N_TWISTS are tried to each side. */
static const float LIKELY_TWIST_DEG = 4;
static const float TWIST_SATURATION = 0.15f; /* That of a tube about 8 dB under saturation. */

void compression_apply(constellation *table, const ring_set *rings, const ring_gains *gains)
{
    for (size_t label = 0; label < constellation_size(table); label++)
        table->points[label] *= gains->of_ring[rings->of_label[label]];
    table->liquid_scheme = 0;
}

static void keep_energy(ring_gains *gains, const ring_set *rings)
{
    float energy = 0;
    for (size_t ring = 0; ring < rings->count; ring++)
        energy += rings->share[ring] * energy_of_sample(gains->of_ring[ring] * rings->radius[ring]);
    for (size_t ring = 0; ring < rings->count; ring++)
        gains->of_ring[ring] /= sqrtf(energy);
}

/* By label: the symbols and their count, each weighed by its chance of being that point. */
typedef struct {
    float re[CONSTELLATION_MAX_POINTS], im[CONSTELLATION_MAX_POINTS], count[CONSTELLATION_MAX_POINTS];
} cluster_sums;

VECTORISED static void add_to_clusters(cluster_sums *sums, const constellation *table, split_complex symbols,
                                       const float *precision)
{
    point_chances chances;
    weigh_points(chances, table, symbols, precision);
    for (size_t label = 0; label < constellation_size(table); label++) {
        float re = 0, im = 0, count = 0;
#pragma omp simd reduction(+ : re, im, count)
        for (int i = 0; i < DECISION_TILE; i++) {
            const float chance = chances[label][i];
            re += chance * symbols.re[i];
            im += chance * symbols.im[i];
            count += chance;
        }
        sums->re[label] += re;
        sums->im[label] += im;
        sums->count[label] += count;
    }
}

/* A step of expectation-maximisation: each band of rings goes to where its symbols lie. */
static void move_rings(ring_gains *gains, const cell_frame *cells, const constellation *sent,
                       const ring_set *rings)
{
    constellation table = *sent;
    compression_apply(&table, rings, gains);
    cluster_sums sums = {0};
    const size_t stride = DECISION_TILE * divide_up(cells->n_symbols, MOST_SYMBOLS);
    for (size_t first = 0; first < cells->n_symbols; first += stride)
        add_to_clusters(&sums, &table, split_from(cells->data, first), cells->precision + first);

    float complex matched[MAX_BANDS_OF_RINGS] = {0};
    float energy[MAX_BANDS_OF_RINGS] = {0};
    for (size_t label = 0; label < constellation_size(sent); label++) {
        const size_t band = rings->band[rings->of_label[label]];
        matched[band] += (sums.re[label] + I * sums.im[label]) * conjf(sent->points[label]);
        energy[band] += sums.count[label] * energy_of_sample(sent->points[label]);
    }
    for (size_t ring = 0; ring < rings->count; ring++) {
        const size_t band = rings->band[ring];
        if (energy[band] > 1 && matched[band] != 0)
            gains->of_ring[ring] = matched[band] / energy[band];
    }
    keep_energy(gains, rings);
}

/* Of a tile of symbols, but for a constant that depends on the points' radii. */
VECTORISED static float log2_likelihood_of_tile(const constellation *table, const cell_frame *cells,
                                                size_t first)
{
    const noisy_symbols symbols = {cells->data, cells->precision, cells->n_symbols};
    alignas(64) symbol_tile tile;
    load_tile(&tile, table, &symbols, first);
    tile_row total = {0};
    for (size_t label = 0; label < constellation_size(table); label++)
        for (int i = 0; i < TILE_LANES; i++)
            total[i] += weight_of(&tile, i, lane_get(table->points, label));
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < TILE_LANES; i++)
        sum += tile.best[i] * tile.scale[i] + lane_log2(total[i]);
    return sum;
}

/* Turns each ring by how far its energy is above that of the known symbols, in Saleh's saturating form. */
static ring_gains twisted(ring_gains gains, const ring_set *rings, float twist_deg)
{
    for (size_t ring = 0; ring < rings->count; ring++) {
        const float excess = rings->radius[ring] * rings->radius[ring] - 1;
        const float turn_deg = twist_deg * excess / (1 + TWIST_SATURATION * excess);
        gains.of_ring[ring] *= (float complex)phasor_of_cycles(turn_deg / 360);
    }
    return gains;
}

/* A dense ring that has turned by a few degrees would settle on its neighbouring points. But an amplifier
 * turns all rings by one smooth law, and the known symbols with them, so a search over that law comes first.
 */
static ring_gains search_twist(demodulator *work, const symbol_frame *frame, const ring_set *rings,
                               const ring_gains *gains)
{
    constellation table = *frame->constellation;
    compression_apply(&table, rings, gains);
    symbol_frame moved = *frame;
    moved.constellation = &table;
    ring_gains best = *gains;
    if (!demodulator_follow_known(work, &moved))
        return best;
    const size_t stride =
        TILE_LANES * divide_up(frame->n_symbols * constellation_size(&table), TWIST_WEIGHTS);
    float most = -INFINITY;
    for (int step = -N_TWISTS; step <= N_TWISTS; step++) {
        const float twist_deg = TWIST_STEP_DEG * (float)step;
        const ring_gains tried = twisted(*gains, rings, twist_deg);
        table = *frame->constellation;
        compression_apply(&table, rings, &tried);
        float sum = -LOG2_E / 2 * (twist_deg / LIKELY_TWIST_DEG) * (twist_deg / LIKELY_TWIST_DEG);
        for (size_t first = 0; first < frame->n_symbols; first += stride)
            sum += log2_likelihood_of_tile(&table, &work->cells, first);
        if (sum > most) {
            most = sum;
            best = tried;
        }
    }
    return best;
}

/* The carrier's phase follows the rings that the demodulator is told of, so the two take turns. */
ring_gains compression_measure(demodulator *work, const symbol_frame *frame, const ring_set *rings,
                               const ring_fit *fit, int8_t *llr)
{
    ring_gains gains;
    for (size_t ring = 0; ring < rings->count; ring++)
        gains.of_ring[ring] = rings->radius[ring] > 0 ? fit->radius[ring] / rings->radius[ring] : 1;
    keep_energy(&gains, rings);
    if (rings_may_blur(rings))
        gains = search_twist(work, frame, rings, &gains);
    for (int round = 0; round < N_ROUNDS; round++) {
        constellation table = *frame->constellation;
        compression_apply(&table, rings, &gains);
        symbol_frame moved = *frame;
        moved.constellation = &table;
        moved.liquid_soft_bits = false;
        demodulator_find_phase(work, &moved, llr);
        for (int step = 0; step < STEPS_A_ROUND; step++)
            move_rings(&gains, &work->cells, frame->constellation, rings);
    }
    return gains;
}
