#include "rx/dsp/demod/noisy/polar_table.h"

#include "base/cpu.h"
#include "rx/dsp/reductions.h"

#define LEAST_LOG2_WEIGHT (-40.0f)
#define LEAST_LOG2_OF_SYMBOL (-20.0f) /* So that one stray symbol rules out no phase. */

void polar_table_init(polar_table *table, arena *memory)
{
    table->log2_likelihood = arena_take(memory, POLAR_RADII + 1, sizeof(polar_row));
    for (size_t bit = 0; bit < CONSTELLATION_MAX_BITS; bit++)
        table->soft_bits[bit] = arena_take(memory, POLAR_RADII, sizeof(polar_row));
}

/* A symbol of one radius, turned back by each phase. */
typedef struct {
    phase_row re, im;
    phase_row best; /* The log2 likelihood of the nearest point. */
} symbol_circle;

LANE_INLINE float log2_fit(const symbol_circle *circle, int phase, lane_complex point, float noise)
{
    const lane_complex symbol = {circle->re[phase], circle->im[phase]};
    return lane_power(lane_minus(symbol, point)) * (-LOG2_E / noise);
}

LANE_INLINE void draw_circle(symbol_circle *circle, const polar_design *design, int row)
{
    const float radius = ((float)row + 0.5f) * design->radius_step;
    for (int phase = 0; phase < design->n_phases; phase++) {
        const lane_complex symbol = lane_scaled(lane_phasor((float)-phase / (float)design->n_phases), radius);
        circle->re[phase] = symbol.re;
        circle->im[phase] = symbol.im;
        circle->best[phase] = -INFINITY;
    }
    for (size_t label = 0; label < constellation_size(design->points); label++) {
        const lane_complex point = lane_get(design->points->points, label);
        for (int phase = 0; phase < design->n_phases; phase++)
            circle->best[phase] =
                lane_max(circle->best[phase], log2_fit(circle, phase, point, design->noise));
    }
}

/* A point's likelihood at each phase, over that of the nearest. */
LANE_INLINE void weigh_point(float *restrict weights, const symbol_circle *circle, const polar_design *design,
                             size_t label)
{
    const lane_complex point = lane_get(design->points->points, label);
    for (int phase = 0; phase < design->n_phases; phase++) {
        const float fit = log2_fit(circle, phase, point, design->noise);
        weights[phase] = lane_exp2(lane_max(fit - circle->best[phase], LEAST_LOG2_WEIGHT));
    }
}

static void repeat(polar_row row, int n_phases)
{
    memcpy(row + n_phases, row, (size_t)n_phases * sizeof *row);
}

VECTORISED static void fill_likelihood_row(polar_row logs, const polar_design *design, int row)
{
    const int n_phases = design->n_phases;
    symbol_circle circle;
    draw_circle(&circle, design, row);
    phase_row weights, total = {0};
    for (size_t label = 0; label < constellation_size(design->points); label++) {
        weigh_point(weights, &circle, design, label);
        for (int phase = 0; phase < n_phases; phase++)
            total[phase] += weights[phase];
    }
    for (int phase = 0; phase < n_phases; phase++)
        logs[phase] = circle.best[phase] + lane_log2(total[phase]);
    const float most = lanes_greatest(logs, n_phases);
    for (int phase = 0; phase < n_phases; phase++)
        logs[phase] = lane_max(logs[phase] - most, LEAST_LOG2_OF_SYMBOL);
    repeat(logs, n_phases);
}

void polar_table_fill_likelihoods(polar_table *table, const polar_design *design)
{
    table->n_phases = design->n_phases;
    for (int row = 0; row < POLAR_RADII; row++)
        fill_likelihood_row(table->log2_likelihood[row], design, row);

    float *known = table->log2_likelihood[POLAR_KNOWN_ROW];
    for (int phase = 0; phase < design->n_phases; phase++) {
        const float cosine = cosf(TWO_PI * (float)phase / (float)design->n_phases);
        known[phase] = lane_max(2 * LOG2_E * (cosine - 1) / design->noise, LEAST_LOG2_OF_SYMBOL);
    }
    repeat(known, design->n_phases);
}

VECTORISED static void fill_soft_bit_rows(polar_table *table, const polar_design *design, int row)
{
    const int n_phases = design->n_phases;
    const unsigned n_bits = design->points->n_bits;
    symbol_circle circle;
    draw_circle(&circle, design, row);
    phase_row weights, total = {0}, of_ones[CONSTELLATION_MAX_BITS] = {0};
    for (size_t label = 0; label < constellation_size(design->points); label++) {
        weigh_point(weights, &circle, design, label);
        for (int phase = 0; phase < n_phases; phase++)
            total[phase] += weights[phase];
        for (unsigned bit = 0; bit < n_bits; bit++)
            if (label >> (n_bits - 1 - bit) & 1)
                for (int phase = 0; phase < n_phases; phase++)
                    of_ones[bit][phase] += weights[phase];
    }
    for (unsigned bit = 0; bit < n_bits; bit++) {
        float *soft = table->soft_bits[bit][row];
        for (int phase = 0; phase < n_phases; phase++)
            soft[phase] = 1 - 2 * of_ones[bit][phase] / total[phase];
        repeat(soft, n_phases);
    }
}

void polar_table_fill_soft_bits(polar_table *table, const polar_design *design)
{
    for (int row = 0; row < POLAR_RADII; row++)
        fill_soft_bit_rows(table, design, row);
}
