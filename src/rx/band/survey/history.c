#include "rx/band/survey/history.h"

#include <string.h>

#include "base/cpu.h"

enum { N_ZONES = 4, LAST_STEPS = 2 };

static const float GREATEST_POWER = 1e30f; /* Thousands of these still have a sum. */
static const double DOUBT = 8;             /* A log-likelihood that chance seldom makes up. */

void history_lay_out(step_history *history, size_t n_bins, arena *memory)
{
    history->n_bins = n_bins;
    for (size_t i = 0; i < HISTORY_STEPS; i++)
        history->steps[i].sums = arena_floats(memory, n_bins);
}

/* Returns their total. What is not a power, such as NaN, counts as none. */
VECTORISED static float copy_as_sums(const float *powers, size_t n_bins, float n_spectra,
                                     float *restrict sums)
{
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t i = 0; i < n_bins; i++) {
        sums[i] = (powers[i] > 0) & (powers[i] < GREATEST_POWER) ? n_spectra * powers[i] : 0;
        total += sums[i];
    }
    return total;
}

void history_add(step_history *history, const float *powers, size_t n_spectra)
{
    past_step *step = &history->steps[history->n_steps++ % HISTORY_STEPS];
    const size_t band_bins = history->n_bins / GAIN_BANDS;
    step->n_spectra = n_spectra;
    step->quietest = INFINITY;
    for (size_t first = 0; first < history->n_bins; first += band_bins) {
        const float total = copy_as_sums(powers + first, band_bins, (float)n_spectra,
                                         step->sums + (first ^ history->n_bins / 2));
        step->quietest = fminf(step->quietest, total / (float)MAX(n_spectra, 1));
    }
}

VECTORISED static void add_lanes(const float *sums, size_t n_bins, float *restrict totals)
{
#pragma omp simd
    for (size_t i = 0; i < n_bins; i++)
        totals[i] += sums[i];
}

void add_sums(const float *sums, size_t n_bins, float *totals)
{
    add_lanes(sums, n_bins, totals);
}

size_t history_sum(const step_history *history, size_t n_steps, float *sums)
{
    size_t n_spectra = 0;
    memset(sums, 0, history->n_bins * sizeof *sums);
    for (uint64_t i = history->n_steps - MIN(n_steps, history->n_steps); i < history->n_steps; i++) {
        add_sums(history->steps[i % HISTORY_STEPS].sums, history->n_bins, sums);
        n_spectra += history->steps[i % HISTORY_STEPS].n_spectra;
    }
    return n_spectra;
}

typedef struct {
    long first, end; /* Bins. */
    double on, off;  /* Their power with the signal, and without. */
} zone;

/* The log-likelihood ratio of the signal's being on in one step, for exponentially distributed powers. A step
 * at a lower gain than the newest must not look as if it were off. */
static double evidence_in(const step_history *history, uint64_t index, const zone *z)
{
    const past_step *step = &history->steps[index % HISTORY_STEPS];
    const float newest = history->steps[(history->n_steps - 1) % HISTORY_STEPS].quietest;
    double total = 0;
    for (long bin = z->first; bin < z->end; bin++)
        total += step->sums[(size_t)bin & (history->n_bins - 1)];
    if (step->quietest > 0 && 1.2f * step->quietest < newest)
        total *= newest / step->quietest;
    const double n_powers = (double)step->n_spectra * (double)(z->end - z->first);
    return (total * (1 / z->off - 1 / z->on) - n_powers * log(z->on / z->off)) / HANN_CORRELATION_BINS;
}

/* The likeliest start is where the cumulative sum of the evidence is least (Page's CUSUM). Returns the
 * earliest that is nearly as likely. */
static uint64_t onset_in(const step_history *history, const zone *z, bool *has_ended)
{
    const size_t n_steps = MIN(history->n_steps, HISTORY_STEPS);
    const uint64_t oldest = history->n_steps - n_steps;
    double before[HISTORY_STEPS + 1] = {0}, least = 0;
    for (size_t i = 0; i < n_steps; i++) {
        least = fmin(least, before[i]);
        before[i + 1] = before[i] + evidence_in(history, oldest + i, z);
    }
    *has_ended |= before[n_steps] < before[n_steps - MIN(n_steps, LAST_STEPS)] - DOUBT;
    size_t onset = 0;
    while (before[onset] > least + DOUBT)
        onset++;
    return oldest + onset;
}

/* Zone by zone, since another signal may have lain on a part of it. */
hump_onset history_onset(const step_history *history, const band_spectrum *spectrum, const hump *h)
{
    const uint64_t oldest = history->n_steps - MIN(history->n_steps, HISTORY_STEPS);
    hump_onset onset = {.first_step = history->n_steps, .whole_step = oldest};
    for (int i = 0; i < N_ZONES; i++) {
        const double zone_bins = 0.9 * h->width / N_ZONES,
                     start = h->centre + (i - N_ZONES / 2.0) * zone_bins;
        zone z = {lround(start), lround(start + zone_bins), .off = spectrum->unit * h->noise};
        z.on = fmax(spectrum->unit * spectrum_level(spectrum, start, start + zone_bins), z.off);
        const uint64_t step = onset_in(history, &z, &onset.has_ended);
        onset.first_step = MIN(onset.first_step, step);
        onset.whole_step = MAX(onset.whole_step, step);
    }
    onset.first_step -= onset.first_step > oldest; /* It may have begun at the very end of the step before. */
    return onset;
}
