#include "rx/band/survey/edge_fit.h"

#include "base/cpu.h"
#include "rx/dsp/lane_math.h"

enum { MAX_CELLS = 48, MAX_MOVES = 3 };

static const double rolloffs[] = {0.35, 0.25, 0.17, 0.1, 0.05};

/* Equal cells of bins, from the flank's end inwards. Cell i is at position i. */
typedef struct {
    int n_cells;
    float levels[MAX_CELLS]; /* Over their mean, less 1. */
    float energy;            /* The sum of their squares. */
    float least_position, greatest_position;
} edge_cells;

typedef struct {
    float position, height, residual;
    float top; /* Over the cells' mean. */
} edge_model;

/* Sums of products of the levels, a model's shape, and its slope, each less its mean. */
typedef struct {
    float shape_mean, shape_shape, shape_slope, slope_slope, level_shape, level_slope;
} edge_moments;

/* The shape is a sine that takes `length` cells from -1 to 1, and is held beyond `greatest_turns`. */
VECTORISED static edge_moments moments_of(const edge_cells *cells, float position, float length,
                                          float greatest_turns)
{
    const float turns_a_cell = 0.5f / length, n = (float)cells->n_cells;
    const int n_lanes = (cells->n_cells + 15) & ~15;
    float s = 0, d = 0, ss = 0, sd = 0, dd = 0, ys = 0, yd = 0;
#pragma omp simd reduction(+ : s, d, ss, sd, dd, ys, yd)
    for (int i = 0; i < n_lanes; i++) {
        const float turns = ((float)i - position) * turns_a_cell, weight = (float)i < n ? 1.f : 0.f;
        const lane_complex phasor = lane_phasor(lane_max(lane_min(turns, greatest_turns), -greatest_turns));
        const float shape = weight * phasor.im, slope = weight * phasor.re;
        s += shape;
        d += slope;
        ss += shape * shape;
        sd += shape * slope;
        dd += slope * slope;
        ys += cells->levels[i] * shape;
        yd += cells->levels[i] * slope;
    }
    return (edge_moments){s / n, ss - s * s / n, sd - s * d / n, dd - d * d / n, ys, yd};
}

/* Least squares: linear in the two levels, and by Gauss and Newton in the position. */
static edge_model fit_model(const edge_cells *cells, float position, float length, bool is_wave)
{
    const float tiny = 1e-3f;
    edge_model best = {.position = position, .residual = cells->energy, .top = 1};
    for (int n_moves = 0; n_moves < MAX_MOVES; n_moves++) {
        const edge_moments m = moments_of(cells, position, length, is_wave ? MAX_CELLS : 0.25f);
        if (m.shape_shape < tiny || m.level_shape <= 0)
            break;
        const float gain = m.level_shape / m.shape_shape;
        /* The slope's part that the shape does not explain, and the residual along it. */
        const float own = m.slope_slope - m.shape_slope * m.shape_slope / m.shape_shape + tiny;
        const float along = m.level_slope - gain * m.shape_slope;
        const float cells_a_unit = -length / ((float)M_PI * gain);
        const float wanted = fmaxf(fminf(along / own * cells_a_unit, length / 3), -length / 3);
        const float moved = fmaxf(fminf(position + wanted, cells->greatest_position), cells->least_position);
        const bool is_near = fabsf(moved - position) < 0.05f * length;
        const float units = is_near ? (moved - position) / cells_a_unit : 0;
        const float residual = cells->energy - gain * m.level_shape - units * (2 * along - units * own);
        if (residual < best.residual)
            best =
                (edge_model){is_near ? moved : position, 2 * gain, residual, 1 + gain * (1 - m.shape_mean)};
        if (is_near)
            break;
        position = moved;
    }
    return best;
}

edge_fit fit_edge(const band_spectrum *spectrum, double place, double width, double flank_end)
{
    const double inwards = place > flank_end ? 1 : -1, n_bins = fabs(place - flank_end) + width / 2;
    const double cell_bins = ceil(n_bins / MAX_CELLS), stride = inwards * cell_bins;
    edge_cells cells = {.n_cells = (int)(n_bins / cell_bins)};
    const double middle = flank_end + stride * cells.n_cells;
    const double mean = spectrum_level(spectrum, flank_end, middle);
    for (int i = 0; i < cells.n_cells; i++) {
        const double start = flank_end + stride * i;
        cells.levels[i] = (float)(spectrum_level(spectrum, start, start + stride) / mean - 1);
        cells.energy += cells.levels[i] * cells.levels[i];
    }
    const double width_cells = width / cell_bins, start = (place - flank_end) / stride - 0.5;
    cells.least_position = (float)fmax(start - 0.2 * width_cells, 0);
    cells.greatest_position = (float)(start + 0.2 * width_cells);

    edge_model best = {.position = (float)start, .residual = INFINITY};
    double rolloff = 0;
    for (size_t i = 0; i < COUNT_OF(rolloffs); i++) {
        const double length = hypot(edge_bins(rolloffs[i], width) / cell_bins, 1);
        const edge_model model = fit_model(&cells, best.position, (float)length, false);
        if (!(model.residual < best.residual))
            break;
        best = model;
        rolloff = rolloffs[i];
    }
    const edge_model round = fit_model(&cells, best.position, (float)width_cells, false);
    const edge_model wave = fit_model(&cells, round.position, (float)width_cells, true);

    /* With no edge the cells would scatter as their mean does. With one, the top scatters most. */
    const double variance = spectrum_scatter(spectrum, place, middle) / cell_bins;
    const double top_variance = variance * best.top * best.top;
    const double unexplained = fmax(best.residual / cells.n_cells - 2 * top_variance, 0);
    return (edge_fit){.place = flank_end + stride * (best.position + 0.5),
                      .rolloff = rolloff,
                      .height = best.height * mean,
                      .ripple = best.height > 0 ? sqrt(unexplained) / best.height : 1,
                      .over_flat = (cells.energy - best.residual) / variance,
                      .over_round = (round.residual - best.residual) / (variance * best.top),
                      .over_wave = (wave.residual - best.residual) / (variance * best.top)};
}
