#include "rx/band/survey/survey.h"

#include <stdlib.h>
#include <string.h>

#include "rx/band/survey/hump_search.h"
#include "rx/band/survey/hump_sieve.h"
#include "rx/band/survey/noise_floor.h"
#include "rx/band/survey/shoulders.h"
#include "rx/band/survey/tracker.h"

enum { N_LONG_AVERAGES = 2, LENGTH_RATIO = 4 }; /* Each is so much longer than the one before. */

typedef struct {
    float *sums;
    size_t n_steps, n_spectra;
} spectrum_sum;

struct carrier_survey {
    uint8_t *memory;
    step_history history;
    spectrum_sum recent_sum, long_sums[N_LONG_AVERAGES];
    band_spectrum recent, longer;
    staircase stairs;
    hump_list found;
    carrier_tracker tracker;
    sighting sightings[SURVEY_MAX_CARRIERS];
};

static void lay_out(carrier_survey *survey, size_t n_bins, arena *memory)
{
    history_lay_out(&survey->history, n_bins, memory);
    survey->recent_sum.sums = arena_floats(memory, n_bins);
    for (size_t i = 0; i < N_LONG_AVERAGES; i++)
        survey->long_sums[i].sums = arena_floats(memory, n_bins);
    spectrum_lay_out(&survey->recent, n_bins, memory);
    spectrum_lay_out(&survey->longer, n_bins, memory);
    staircase_lay_out(&survey->stairs, n_bins, memory);
    hump_list_lay_out(&survey->found, n_bins, memory);
    tracker_lay_out(&survey->tracker, &survey->history, &survey->found, memory);
}

carrier_survey *survey_create(size_t n_bins)
{
    carrier_survey *survey = calloc(1, sizeof *survey);
    if (!survey)
        return NULL;
    arena memory = {0};
    lay_out(survey, n_bins, &memory);
    if (!arena_allocate(&memory)) {
        free(survey);
        return NULL;
    }
    survey->memory = memory.memory;
    lay_out(survey, n_bins, &memory);
    survey_reset(survey);
    return survey;
}

void survey_destroy(carrier_survey *survey)
{
    if (survey)
        free(survey->memory);
    free(survey);
}

static void clear(spectrum_sum *sum, size_t n_bins)
{
    memset(sum->sums, 0, n_bins * sizeof *sum->sums);
    sum->n_steps = sum->n_spectra = 0;
}

static void add(const spectrum_sum *sum, size_t n_bins, spectrum_sum *total)
{
    add_sums(sum->sums, n_bins, total->sums);
    total->n_steps += sum->n_steps;
    total->n_spectra += sum->n_spectra;
}

void survey_reset(carrier_survey *survey)
{
    survey->history.n_steps = 0;
    for (size_t i = 0; i < N_LONG_AVERAGES; i++)
        clear(&survey->long_sums[i], survey->history.n_bins);
    tracker_reset(&survey->tracker);
}

static band_scan scan(carrier_survey *survey, const spectrum_sum *sum, band_spectrum *spectrum, bool is_last)
{
    spectrum_prepare(spectrum, sum->sums, MAX(sum->n_spectra, 1));
    staircase_build(&survey->stairs, spectrum);
    find_humps(&survey->stairs, &survey->found);
    keep_signals(&survey->found, spectrum->n_bins);
    add_shoulders(&survey->stairs, &survey->found);
    measure_noise(&survey->found);
    return (band_scan){spectrum, &survey->found, sum->n_steps, is_last};
}

static void sum_recent(carrier_survey *survey, size_t n_steps)
{
    survey->recent_sum.n_steps = MIN(n_steps, survey->history.n_steps);
    survey->recent_sum.n_spectra = history_sum(&survey->history, n_steps, survey->recent_sum.sums);
}

static void scan_recent(carrier_survey *survey, bool is_last)
{
    sum_recent(survey, RECENT_STEPS);
    const band_scan recent = scan(survey, &survey->recent_sum, &survey->recent, is_last);
    tracker_follow(&survey->tracker, &recent);
}

/* Adds the recent sum to the first long one. Each that is then full is scanned, and passed on to the next. */
static void scan_long(carrier_survey *survey, bool is_last)
{
    const size_t n_bins = survey->history.n_bins;
    spectrum_sum *shorter = &survey->recent_sum;
    size_t full_steps = RECENT_STEPS;
    for (spectrum_sum *sum = survey->long_sums; sum < survey->long_sums + N_LONG_AVERAGES; shorter = sum++) {
        add(shorter, n_bins, sum);
        clear(shorter, n_bins);
        if (sum->n_steps > full_steps && (is_last || sum->n_steps >= LENGTH_RATIO * full_steps)) {
            const band_scan longer = scan(survey, sum, &survey->longer, is_last);
            tracker_review(&survey->tracker, &longer, &survey->recent);
        } else if (!is_last) {
            return;
        }
        full_steps *= LENGTH_RATIO;
    }
    clear(shorter, n_bins);
}

static void list_sightings(carrier_survey *survey)
{
    const long n_bins = (long)survey->history.n_bins;
    for (long i = 0; i < survey->tracker.n_tracks; i++) {
        const carrier_track *track = &survey->tracker.tracks[i];
        survey->sightings[i] = (sighting){.id = track->id,
                                          .frequency = frequency_of_place(n_bins, track->centre),
                                          .symbol_rate = track->width / (double)n_bins,
                                          .rolloff = track->rolloff,
                                          .esn0_db = 10 * log10(track->esn0),
                                          .first_step = track->first_step,
                                          .last_step = track->last_step,
                                          .is_paused = track->state != TRACK_ON,
                                          .resumed_step = track->resumed_step};
    }
}

void survey_step(carrier_survey *survey, const float *powers, size_t n_spectra)
{
    history_add(&survey->history, powers, n_spectra);
    const uint64_t n_steps = survey->history.n_steps;
    tracker_watch_pauses(&survey->tracker);
    if (n_steps >= RECENT_STEPS && n_steps % SCAN_STEPS == 0)
        scan_recent(survey, false);
    if (n_steps % RECENT_STEPS == 0)
        scan_long(survey, false);
    list_sightings(survey);
}

void survey_finish(carrier_survey *survey)
{
    if (survey->history.n_steps == 0)
        return;
    scan_recent(survey, true);
    sum_recent(survey, survey->history.n_steps % RECENT_STEPS);
    scan_long(survey, true);
    list_sightings(survey);
}

size_t survey_sightings(const carrier_survey *survey, const sighting **sightings)
{
    *sightings = survey->sightings;
    return (size_t)survey->tracker.n_tracks;
}
