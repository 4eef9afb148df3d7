#include "rx/dsp/demod/evidence.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/demod/demapper.h"
#include "rx/dsp/reductions.h"

/* Cleaner symbols are not trusted more: the carrier's model is not that exact. */
#define MOST_PRECISION 100.0f
#define LEAST_INFORMATION_SHARE 0.05f

TWIN void evidence_init(phase_evidence *evidence, const cell_frame *cells, arena *memory, size_t max_symbols)
{
    evidence->cells = cells;
    harmonics_init(&evidence->harmonics, memory);
    for (size_t term = 0; term < MAX_TERMS; term++)
        evidence->values[term] = arena_split(memory, cells_for_symbols(max_symbols));
}

LANE_INLINE float known_weight(float precision)
{
    return 2 * lane_min(precision, MOST_PRECISION);
}

VECTORISED static void weigh_known_cells(phase_evidence *evidence)
{
    const cell_frame cells = *evidence->cells;
    const split_complex values = evidence->values[0];
    TEAM_ONCE(evidence->n_terms = evidence->order[0] = 1);
#pragma omp simd
    TEAM_FOR (cell, cells.n_cells)
        split_set(values, cell,
                  lane_scaled(split_get(cells.known, cell), known_weight(cells.cell_precision[cell])));
}

TWIN TEAM_NO_INLINE void evidence_from_known(phase_evidence *evidence)
{
    weigh_known_cells(evidence);
}

typedef struct {
    float re[CHUNK_SYMBOLS], im[CHUNK_SYMBOLS];
} chunk;

LANE_INLINE split_complex parts_of(chunk *values)
{
    return (split_complex){values->re, values->im};
}

/* By squaring and multiplying, from the order's highest bit down. */
LANE_INLINE void raise_to(split_complex power, split_complex base, unsigned order)
{
    unsigned bit = 1;
    while (2 * bit <= order)
        bit *= 2;
    for (split_complex so_far = base; bit /= 2; so_far = power) {
#pragma omp simd
        TEAM_FOR (i, CHUNK_SYMBOLS)
            split_set(power, i, lane_times(split_get(so_far, i), split_get(so_far, i)));
        if (order & bit)
#pragma omp simd
            TEAM_FOR (i, CHUNK_SYMBOLS)
                split_set(power, i, lane_times(split_get(power, i), split_get(base, i)));
    }
}

/*     for each harmonic h, and each cell: sum w(r) e^(j h phi) over its symbols r e^(j phi) */
VECTORISED static void harmonics_of_chunk(phase_evidence *evidence, size_t first_cell, float noise)
{
    const harmonic_set *set = &evidence->harmonics;
    const split_complex symbols = split_from(evidence->cells->data, first_cell * CELL_SYMBOLS);
    const float tiny = 1e-20f; /* So that a zero, known or erased, has no direction. */
    alignas(64) TEAM_LOCAL chunk unit, power;
    alignas(64) TEAM_LOCAL int32_t bin[CHUNK_SYMBOLS];
    TEAM_FOR (i, CHUNK_SYMBOLS) {
        const float radius = sqrtf(lane_power(split_get(symbols, i)) + tiny);
        split_set(parts_of(&unit), i, lane_scaled(split_get(symbols, i), 1 / radius));
        bin[i] = (int32_t)lane_min(radius * set->bins_per_radius, RADIUS_BINS - 1);
    }

    for (size_t index = 0; index < set->n_harmonics; index++) {
        const harmonic *shape = &set->harmonics[index];
        const split_complex raised = parts_of(shape->order == 1 ? &unit : &power);
        raise_to(parts_of(&power), parts_of(&unit), shape->order);
#pragma omp simd
        TEAM_FOR (i, CHUNK_SYMBOLS)
            split_set(parts_of(&power), i, lane_scaled(split_get(raised, i), shape->weight[bin[i]]));

        const split_complex sums = split_from(evidence->values[1 + index], first_cell);
        const float *precision = evidence->cells->cell_precision + first_cell;
        sum_cells_of_chunk(sums.re, power.re);
        sum_cells_of_chunk(sums.im, power.im);
#pragma omp simd
        TEAM_FOR (cell, CHUNK_CELLS) {
            const float trust = lane_min(precision[cell] * noise, 1); /* Less where the signal has faded. */
            split_set(sums, cell,
                      lane_times(split_get(sums, cell), lane_scaled(shape->direction, 2 * trust * trust)));
        }
    }
}

TWIN static void add_orders(phase_evidence *evidence)
{
    for (size_t index = 0; index < evidence->harmonics.n_harmonics; index++)
        evidence->order[evidence->n_terms++] = evidence->harmonics.harmonics[index].order;
}

TWIN TEAM_NO_INLINE void evidence_add_harmonics(phase_evidence *evidence, const constellation *table,
                                                float noise)
{
    harmonics_design(&evidence->harmonics, table, noise);
    TEAM_ONCE(add_orders(evidence));
    for (size_t cell = 0; cell < evidence->cells->n_cells; cell += CHUNK_CELLS)
        harmonics_of_chunk(evidence, cell, noise);
}

/* A decision follows the noise, so it seems to pin the phase harder than it does. The slope of its
 * log-likelihood is right, though, and the slope's variance is the true curvature: Fisher's information. */
VECTORISED static void decisions_of_chunk(phase_evidence *evidence, size_t first_cell, size_t n_cells,
                                          const constellation *table)
{
    const size_t first = first_cell * CELL_SYMBOLS;
    const noisy_symbols symbols = {split_from(evidence->cells->data, first),
                                   evidence->cells->precision + first, CHUNK_SYMBOLS};
    alignas(64) TEAM_LOCAL chunk matched;
    TEAM_LOCAL float energy[CHUNK_SYMBOLS];
    float seeming = 0, information = 0;
    demap_expected(parts_of(&matched), energy, table, &symbols);
#pragma omp simd reduction(+ : seeming, information)
    TEAM_FOR (i, CHUNK_SYMBOLS) {
        const float re = symbols.values.re[i] * matched.re[i] + symbols.values.im[i] * matched.im[i];
        const float im = symbols.values.im[i] * matched.re[i] - symbols.values.re[i] * matched.im[i];
        const float weight = 2 * symbols.precision[i];
        seeming += weight * re;
        information += weight * im * weight * im;
        matched.re[i] = known_weight(symbols.precision[i]) * re;
        matched.im[i] = known_weight(symbols.precision[i]) * im;
    }

    information = team_sum(information);
    const float share = lane_max(lane_min(information / team_sum(seeming), 1), LEAST_INFORMATION_SHARE);
    TEAM_LOCAL float re[CHUNK_CELLS], im[CHUNK_CELLS];
    sum_cells_of_chunk(re, matched.re);
    sum_cells_of_chunk(im, matched.im);
    TEAM_FOR (cell, n_cells) {
        evidence->values[0].re[first_cell + cell] += share * re[cell];
        evidence->values[0].im[first_cell + cell] += im[cell];
    }
}

TWIN TEAM_NO_INLINE void evidence_add_decisions(phase_evidence *evidence, const constellation *table,
                                                size_t n_symbols)
{
    const size_t n_cells = divide_up(n_symbols, CELL_SYMBOLS);
    for (size_t cell = 0; cell < n_cells; cell += CHUNK_CELLS)
        decisions_of_chunk(evidence, cell, MIN((size_t)CHUNK_CELLS, n_cells - cell), table);
}

TWIN unsigned evidence_highest_order(const phase_evidence *evidence)
{
    unsigned highest = 1;
    for (size_t term = 0; term < evidence->n_terms; term++)
        highest = MAX(highest, evidence->order[term]);
    return highest;
}

VECTORISED static void sum_steps(split_complex sums, const phase_evidence *evidence, size_t term,
                                 carrier_offset offset, size_t step_cells)
{
    const cell_frame cells = *evidence->cells;
    const split_complex values = evidence->values[term];
    const float order = (float)evidence->order[term];
#pragma omp simd
    TEAM_FOR (cell, cells.n_cells) {
        const float turns = order * offset_turns(offset, cell_time(&cells, cell));
        split_set(sums, cell, lane_times(split_get(values, cell), lane_phasor(-turns)));
    }
    sum_neighbours(sums.re, cells.n_cells, step_cells);
    sum_neighbours(sums.im, cells.n_cells, step_cells);
}

TWIN TEAM_NO_INLINE void evidence_sum_steps(split_complex sums, const phase_evidence *evidence, size_t term,
                                            carrier_offset offset, size_t step_cells)
{
    sum_steps(sums, evidence, term, offset, step_cells);
}
