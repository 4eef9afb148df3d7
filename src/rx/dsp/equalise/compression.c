#include "rx/dsp/equalise/compression.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/demod/work_space.h"
#include "rx/dsp/equalise/decisions.h"

enum { MOST_SYMBOLS = 4096, N_ROUNDS = 2, STEPS_A_ROUND = 3 };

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

/* A step of expectation-maximisation: each ring goes to where its symbols lie. */
static void move_rings(ring_gains *gains, const cell_frame *cells, const constellation *sent,
                       const ring_set *rings)
{
    constellation table = *sent;
    compression_apply(&table, rings, gains);
    cluster_sums sums = {0};
    const size_t stride = DECISION_TILE * divide_up(cells->n_symbols, MOST_SYMBOLS);
    for (size_t first = 0; first < cells->n_symbols; first += stride)
        add_to_clusters(&sums, &table, split_from(cells->data, first), cells->precision + first);

    float complex matched[MAX_MOVING_RINGS] = {0};
    float energy[MAX_MOVING_RINGS] = {0};
    for (size_t label = 0; label < constellation_size(sent); label++) {
        matched[rings->of_label[label]] += (sums.re[label] + I * sums.im[label]) * conjf(sent->points[label]);
        energy[rings->of_label[label]] += sums.count[label] * energy_of_sample(sent->points[label]);
    }
    for (size_t ring = 0; ring < rings->count; ring++)
        if (energy[ring] > 1 && matched[ring] != 0)
            gains->of_ring[ring] = matched[ring] / energy[ring];
    keep_energy(gains, rings);
}

/* The carrier's phase follows the rings that the demodulator is told of, so the two take turns. */
ring_gains compression_measure(demodulator *work, const symbol_frame *frame, const ring_set *rings,
                               const ring_fit *fit, int8_t *llr)
{
    ring_gains gains;
    for (size_t ring = 0; ring < rings->count; ring++)
        gains.of_ring[ring] = rings->radius[ring] > 0 ? fit->radius[ring] / rings->radius[ring] : 1;
    keep_energy(&gains, rings);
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
