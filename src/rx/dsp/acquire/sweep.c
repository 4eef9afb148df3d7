#include "rx/dsp/acquire/sweep.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "rx/dsp/complex_math.h"

enum {
    LEAST_RATE_BINS = 64, /* The symbol rate spans this many bins, or up to twice as many. */
    MAX_BINS = 8192,
    MAX_ROWS = 32,
    LEAST_ROW_SPECTRA = 16,
    LEAST_DRIFT_ROWS = 8, /* With fewer, their scatter says too little of the error. */
    TONE_BINS = 3,        /* A tone's main lobe ends within this many to each side. */
    MAX_EDGE_BINS = LEAST_RATE_BINS / 2,
    REFINEMENTS = 2,
};

static const double EDGE_REACH = 0.25; /* Symbol rates to each side of an edge. */
static const double MAX_SWEEP = 0.6;   /* Symbol rates, from the middle of the view to its end. */
static const double ERROR_SIGMAS = 4;
static const double PLAIN_SIGMAS = 8;  /* Chance never sets two rows so far apart. */
static const float LOUDEST_BIN = 1.5f; /* Over the bins beside it. More is a tone. */
static const float DEEPEST_FLOOR =
    0.02f; /* Of the mean power, so that a clean spectrum's skirts count little. */

struct sweep_meter {
    spectrogram *spectra;
    size_t n_bins, n_rows;
    double row_samples;
    double chance_variance; /* Of one row's score. */
    float powers[MAX_BINS], levels[MAX_BINS], steps[MAX_BINS];
    float scores[]; /* By row, and by the bin of the carrier's centre. */
};

/* In bins: the centre in the middle of the view, and how far it moves from one row to the next. */
typedef struct {
    double centre, slope;
} bin_line;

sweep_meter *sweep_meter_create(spectrogram *spectra)
{
    sweep_meter *meter = malloc(sizeof *meter + sizeof(float[MAX_ROWS][MAX_BINS]));
    if (meter)
        meter->spectra = spectra;
    return meter;
}

void sweep_meter_destroy(sweep_meter *meter)
{
    free(meter);
}

static float at_bin(const sweep_meter *meter, const float *values, long bin)
{
    return values[(size_t)bin & (meter->n_bins - 1)];
}

static double between_bins(const sweep_meter *meter, const float *values, double place)
{
    const double below = floor(place), share = place - below;
    return (1 - share) * at_bin(meter, values, (long)below) + share * at_bin(meter, values, (long)below + 1);
}

/* The logarithm keeps a strong neighbour's edge from outweighing the carrier's own. */
static void take_levels(sweep_meter *meter, size_t n_spectra)
{
    const long n_bins = (long)meter->n_bins;
    memset(meter->powers, 0, meter->n_bins * sizeof *meter->powers);
    for (size_t i = 0; i < n_spectra; i++) {
        const float complex *bins = spectrogram_next(meter->spectra);
        for (long k = 0; k < n_bins; k++)
            meter->powers[k] += energy_of_sample(bins[k]);
    }
    float mean = FLT_MIN;
    for (long k = 0; k < n_bins; k++) {
        const float beside =
            fmaxf(at_bin(meter, meter->powers, k - TONE_BINS), at_bin(meter, meter->powers, k + TONE_BINS));
        meter->levels[k] = fminf(meter->powers[k], LOUDEST_BIN * beside);
        mean += meter->levels[k] / (float)n_bins;
    }
    for (long k = 0; k < n_bins; k++)
        meter->levels[k] = logf(meter->levels[k] / mean + DEEPEST_FLOOR);
}

/* An edge is measured by one cycle of a sine across it. The score is the rise less the fall. */
static void score_row(sweep_meter *meter, double rate_bins, const float *sine, long reach, float *scores)
{
    for (long k = 0; k < (long)meter->n_bins; k++) {
        float step = 0;
        for (long i = 1; i <= reach; i++)
            step += sine[i] * (at_bin(meter, meter->levels, k + i) - at_bin(meter, meter->levels, k - i));
        meter->steps[k] = step;
    }
    for (size_t k = 0; k < meter->n_bins; k++)
        scores[k] = (float)(between_bins(meter, meter->steps, (double)k - rate_bins / 2) -
                            between_bins(meter, meter->steps, (double)k + rate_bins / 2));
}

static void take_waterfall(sweep_meter *meter, const sample_correction *correction, sample_view view,
                           double symbol_rate)
{
    meter->n_bins = MIN(power_of_two_from(LEAST_RATE_BINS / symbol_rate), MAX_BINS);
    const size_t n_spectra = spectrogram_start(meter->spectra, correction, view, meter->n_bins);
    meter->n_rows = MAX(MIN(n_spectra / LEAST_ROW_SPECTRA, MAX_ROWS), 1);
    meter->row_samples = (double)view.n_samples / (double)meter->n_rows;

    const double rate_bins = symbol_rate * (double)meter->n_bins;
    const long reach = MIN((long)(EDGE_REACH * rate_bins), MAX_EDGE_BINS);
    float sine[MAX_EDGE_BINS + 1];
    for (long i = 0; i <= reach; i++)
        sine[i] = sinf((float)(M_PI * (double)i / (double)(reach + 1)));
    meter->chance_variance =
        HANN_CORRELATION * 2 * (double)(reach + 1) * (double)meter->n_rows / (double)n_spectra;
    for (size_t row = 0; row < meter->n_rows; row++) {
        take_levels(meter, (row + 1) * n_spectra / meter->n_rows - row * n_spectra / meter->n_rows);
        score_row(meter, rate_bins, sine, reach, meter->scores + row * meter->n_bins);
    }
}

static double time_of(const sweep_meter *meter, size_t row)
{
    return (double)row - (double)(meter->n_rows - 1) / 2;
}

static double score_at(const sweep_meter *meter, bin_line line, size_t row, double shift)
{
    return between_bins(meter, meter->scores + row * meter->n_bins,
                        line.centre + line.slope * time_of(meter, row) + shift);
}

static double score_along(const sweep_meter *meter, bin_line line)
{
    double score = 0;
    for (size_t row = 0; row < meter->n_rows; row++)
        score += score_at(meter, line, row, 0);
    return score;
}

/* On a grid that is a bin apart at the ends of the view. */
static bin_line best_line(const sweep_meter *meter, double centre, long n_centres, long n_slopes)
{
    bin_line best = {centre, 0};
    double best_score = score_along(meter, best);
    for (long slope = -n_slopes; slope <= n_slopes; slope++)
        for (long step = -n_centres; step <= n_centres; step++) {
            const bin_line line = {centre + (double)step, 2 * (double)slope / (double)meter->n_rows};
            const double score = score_along(meter, line);
            if (score > best_score) {
                best_score = score;
                best = line;
            }
        }
    return best;
}

/* Where a plain carrier is off the air, whatever lies beside its place would pull the line askew. */
static void clear_empty_rows(sweep_meter *meter, bin_line line)
{
    double best = 0;
    for (size_t row = 0; row < meter->n_rows; row++)
        best = fmax(best, score_at(meter, line, row, 0));
    const double least = fmin(best / 2, best - PLAIN_SIGMAS * sqrt(meter->chance_variance));
    for (size_t row = 0; row < meter->n_rows; row++)
        if (score_at(meter, line, row, 0) < least)
            memset(meter->scores + row * meter->n_bins, 0, meter->n_bins * sizeof *meter->scores);
}

/* One step of Newton's method. Returns the slope's standard error, from how the rows disagree (the sandwich
 * estimator), so that rows without the carrier add to it. */
static double refine_line(const sweep_meter *meter, bin_line *line)
{
    const double step = 2; /* Bins. */
    double pulls[MAX_ROWS], bends[MAX_ROWS], pull = 0, bend = 0, middle = 0;
    for (size_t row = 0; row < meter->n_rows; row++) {
        const double before = score_at(meter, *line, row, -step), after = score_at(meter, *line, row, step);
        pull += pulls[row] = (after - before) / (2 * step);
        bend += bends[row] = (2 * score_at(meter, *line, row, 0) - before - after) / (step * step);
        middle += bends[row] * time_of(meter, row);
    }
    if (!(bend > 0))
        return INFINITY;
    middle /= bend;
    double torque = 0, stiffness = 0, scatter = 0;
    for (size_t row = 0; row < meter->n_rows; row++) {
        const double time = time_of(meter, row) - middle;
        torque += time * pulls[row];
        stiffness += time * time * bends[row];
        scatter += time * time * pulls[row] * pulls[row];
    }
    const double most_turn = 2 / (double)meter->n_rows;
    if (!(fabs(torque) < most_turn * stiffness && fabs(pull) < bend))
        return INFINITY;
    line->slope += torque / stiffness;
    line->centre += pull / bend - middle * torque / stiffness;
    return sqrt(scatter) / stiffness;
}

carrier_sweep sweep_measure(sweep_meter *meter, const sample_correction *correction, sample_view view,
                            const sweep_limits *limits)
{
    take_waterfall(meter, correction, view, limits->symbol_rate);
    const double n_bins = (double)meter->n_bins;
    const bool may_drift = limits->max_drift > 0 && meter->n_rows >= LEAST_DRIFT_ROWS;
    const double sweep =
        fmin(limits->max_drift * (double)view.n_samples / 2, MAX_SWEEP * limits->symbol_rate);
    bin_line line =
        best_line(meter, limits->frequency * n_bins, (long)ceil(fmin(limits->reach, 0.5) * n_bins),
                  may_drift ? (long)ceil(sweep * n_bins) : 0);
    clear_empty_rows(meter, line);
    double slope_error = INFINITY;
    for (int i = 0; may_drift && i < REFINEMENTS; i++)
        slope_error = refine_line(meter, &line);
    const double drift_per_slope = 1 / (n_bins * meter->row_samples);
    return (carrier_sweep){
        .frequency = line.centre / n_bins,
        .drift = line.slope * drift_per_slope,
        .drift_error = ERROR_SIGMAS * slope_error * drift_per_slope,
        .score = score_along(meter, line) / sqrt(meter->chance_variance * (double)meter->n_rows),
    };
}
