#include "rx/band/survey/history.h"

#include <string.h>

#include "base/cpu.h"
#include "base/sort.h"

enum { N_ZONES = 4, LAST_STEPS = 2 };

static const float GREATEST_POWER = 1e30f; /* Thousands of these still have a sum. */
static const double GAIN_TOLERANCE = 1.2;
static const double DOUBT = 8; /* A log-likelihood that chance seldom makes up. */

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
        sums[i] = powers[i] > 0 && powers[i] < GREATEST_POWER ? n_spectra * powers[i] : 0;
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
        step->quietest = fminf(step->quietest, total / (float)(band_bins * MAX(n_spectra, 1)));
    }
}

VECTORISED static void add_lanes(const float *sums, size_t n_bins, float weight, float *restrict totals)
{
#pragma omp simd
    for (size_t i = 0; i < n_bins; i++)
        totals[i] += weight * sums[i];
}

void add_sums(const float *sums, size_t n_bins, float *totals)
{
    add_lanes(sums, n_bins, 1, totals);
}

static uint64_t first_of_last(const step_history *history, size_t n_steps)
{
    return history->n_steps - MIN(n_steps, history->n_steps);
}

/* The median over the recent steps. */
static double usual_quietest(const step_history *history)
{
    double values[RECENT_STEPS] = {0};
    size_t count = 0;
    for (uint64_t i = first_of_last(history, RECENT_STEPS); i < history->n_steps; i++)
        values[count++] = history->steps[i % HISTORY_STEPS].quietest;
    sort_doubles(values, count);
    return values[count / 2];
}

/* An impulse lifts the whole spectrum of its step, and would bury the weak carriers in all that are summed
 * with it. So no step's floor counts for much more than the usual one. */
size_t history_sum(const step_history *history, size_t n_steps, float *sums)
{
    const double greatest = GAIN_TOLERANCE * usual_quietest(history);
    size_t n_spectra = 0;
    memset(sums, 0, history->n_bins * sizeof *sums);
    for (uint64_t i = first_of_last(history, n_steps); i < history->n_steps; i++) {
        const past_step *step = &history->steps[i % HISTORY_STEPS];
        const double weight = greatest > 0 && step->quietest > greatest ? greatest / step->quietest : 1;
        add_lanes(step->sums, history->n_bins, (float)weight, sums);
        n_spectra += step->n_spectra;
    }
    return n_spectra;
}

typedef struct {
    long first, end; /* Bins. */
    double on, off;  /* Their power with the signal, and without. */
    double usual_quietest;
} zone;

/* The mean power of a zone in one step. A step at a lower gain than usual must not look as if it were off. */
static double power_in(const step_history *history, uint64_t index, const zone *z)
{
    const past_step *step = &history->steps[index % HISTORY_STEPS];
    double total = 0;
    for (long bin = z->first; bin < z->end; bin++)
        total += step->sums[(size_t)bin & (history->n_bins - 1)];
    if (step->quietest > 0 && GAIN_TOLERANCE * step->quietest < z->usual_quietest)
        total *= z->usual_quietest / step->quietest;
    return total / fmax((double)step->n_spectra * (double)(z->end - z->first), 1);
}

/* The number of independent powers in that mean. */
static double weight_of(const step_history *history, uint64_t index, const zone *z)
{
    return (double)history->steps[index % HISTORY_STEPS].n_spectra * (double)(z->end - z->first) /
           HANN_CORRELATION_BINS;
}

/* The log-likelihood ratio of the signal's being on in one step, for exponentially distributed powers. */
static double evidence_in(const step_history *history, uint64_t index, const zone *z)
{
    return weight_of(history, index, z) *
           (power_in(history, index, z) * (1 / z->off - 1 / z->on) - log(z->on / z->off));
}

/* Whether the oldest of the recent steps is clearly unlike their mean. */
static bool has_changed(const step_history *history, const zone *z)
{
    const uint64_t oldest = first_of_last(history, RECENT_STEPS);
    const double change = fabs(power_in(history, oldest, z) / z->on - 1);
    return change > fmax(0.3 * (1 - z->off / z->on), 0.1) &&
           change * change * weight_of(history, oldest, z) > 2 * DOUBT;
}

/* The likeliest start is where the cumulative sum of the evidence is least (Page's CUSUM), and the likeliest
 * end where it is greatest after that. Takes the earliest and the latest that are nearly as likely. */
static void add_zone(const step_history *history, const zone *z, hump_onset *onset)
{
    const uint64_t oldest = first_of_last(history, HISTORY_STEPS);
    const size_t n_steps = history->n_steps - oldest;
    double before[HISTORY_STEPS + 1] = {0}, least = 0;
    for (size_t i = 0; i < n_steps; i++) {
        least = fmin(least, before[i]);
        before[i + 1] = before[i] + evidence_in(history, oldest + i, z);
    }
    size_t first = 0, end = n_steps;
    while (before[first] > least + DOUBT)
        first++;
    for (size_t i = n_steps - 1; i > first; i--)
        end = before[i] > before[end] + DOUBT ? i : end;
    onset->first_step = MIN(onset->first_step, oldest + first);
    onset->whole_step = MAX(onset->whole_step, oldest + first);
    onset->last_step = MAX(onset->last_step, oldest + end - 1);
    onset->has_changed |= has_changed(history, z);
    onset->has_ended |= before[n_steps] < before[n_steps - MIN(n_steps, LAST_STEPS)] - DOUBT;
}

/* Between two places, in widths from a hump's centre. */
static zone zone_of(const step_history *history, const band_spectrum *spectrum, const hump *h, double from,
                    double to)
{
    zone z = {.first = lround(h->centre + from * h->width),
              .off = spectrum->unit * h->noise,
              .usual_quietest = usual_quietest(history)};
    z.end = MAX(lround(h->centre + to * h->width), z.first + 1);
    z.on = fmax(spectrum->unit * spectrum_level(spectrum, (double)z.first, (double)z.end), z.off);
    return z;
}

/* Zone by zone, since another signal may have lain on a part of it. One of much the same width differs only
 * at the edges. */
hump_onset history_onset(const step_history *history, const band_spectrum *spectrum, const hump *h)
{
    const double zone_width = 0.9 / N_ZONES;
    const uint64_t oldest = first_of_last(history, HISTORY_STEPS);
    hump_onset onset = {.first_step = history->n_steps, .whole_step = oldest};
    for (int i = -N_ZONES / 2; i < N_ZONES / 2; i++) {
        const zone z = zone_of(history, spectrum, h, i * zone_width, (i + 1) * zone_width);
        add_zone(history, &z, &onset);
    }
    const zone lower = zone_of(history, spectrum, h, -0.6, -0.48),
               upper = zone_of(history, spectrum, h, 0.48, 0.6);
    onset.has_changed |= has_changed(history, &lower) || has_changed(history, &upper);
    onset.first_step -= onset.first_step > oldest; /* It may have begun at the very end of the step before. */
    return onset;
}

/* The middle half of a carrier, at the gain that the radio had in one step. */
static zone middle_of(const step_history *history, uint64_t index, const carrier_track *track,
                      double most_gain)
{
    const double least_gain = 0.03; /* Without noise, the quietest band says nothing. */
    const double power = exp(track->profile.log_power), quietest = power / exp(track->profile.log_share);
    const double on =
        power * fmin(fmax(history->steps[index % HISTORY_STEPS].quietest / quietest, least_gain), most_gain);
    return (zone){.first = lround(track->centre - track->width / 4),
                  .end = lround(track->centre + track->width / 4),
                  .on = on,
                  .off = on / (1 + track->esn0)};
}

uint64_t history_last_step(const step_history *history, const carrier_track *track)
{
    for (uint64_t end = history->n_steps; end > first_of_last(history, SCAN_STEPS); end--) {
        const zone z = middle_of(history, end - 1, track, INFINITY);
        if (evidence_in(history, end - 1, &z) > 0)
            return end - 1;
    }
    return track->last_step;
}

/* Of a carrier that has faded to the level of the noise, over none. The quietest band also rises when a
 * carrier starts in it, so no gain above the usual is believed. */
static double evidence_of_any(const step_history *history, uint64_t index, const carrier_track *track)
{
    zone z = middle_of(history, index, track, 1);
    z.on = fmin(z.on, 2 * z.off);
    return evidence_in(history, index, &z);
}

bool history_is_silent(const step_history *history, const carrier_track *track)
{
    double total = 0;
    for (uint64_t end = history->n_steps; end > first_of_last(history, SURVEY_PAUSE_STEPS); end--) {
        const double evidence = evidence_of_any(history, end - 1, track);
        if (!(evidence < 0))
            return false;
        total += evidence;
    }
    return total < -2 * DOUBT;
}

bool history_is_back(const step_history *history, const carrier_track *track)
{
    for (uint64_t end = history->n_steps; end > first_of_last(history, RETURN_STEPS); end--)
        if (evidence_of_any(history, end - 1, track) < 0)
            return false;
    return true;
}
