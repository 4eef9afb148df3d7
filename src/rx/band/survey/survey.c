#include "rx/band/survey/survey.h"

#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/sort.h"

enum { SCAN_STEPS = 4, SMOOTHING_BINS = 4, FLOOR_BANDS = 256, LOST_SCANS = 4 };

struct carrier_survey {
    size_t n_bins, n_sightings, n_spectra;
    uint64_t n_steps, next_id;
    sighting sightings[SURVEY_MAX_CARRIERS];
    unsigned n_misses[SURVEY_MAX_CARRIERS];
    double sums[];
};

carrier_survey *survey_create(size_t n_bins)
{
    carrier_survey *survey = calloc(1, sizeof *survey + n_bins * sizeof *survey->sums);
    if (survey)
        survey->n_bins = n_bins;
    return survey;
}

void survey_destroy(carrier_survey *survey)
{
    free(survey);
}

void survey_reset(carrier_survey *survey)
{
    survey->n_sightings = survey->n_spectra = survey->n_steps = 0;
    memset(survey->sums, 0, survey->n_bins * sizeof *survey->sums);
}

static double level_of(const carrier_survey *survey, long first, long end)
{
    double sum = 0;
    for (long bin = first; bin < end; bin++)
        sum += survey->sums[(size_t)bin & (survey->n_bins - 1)];
    return sum / (double)(end - first);
}

static double level_at(const carrier_survey *survey, long bin)
{
    return level_of(survey, bin - SMOOTHING_BINS, bin + SMOOTHING_BINS + 1);
}

static void note(carrier_survey *survey, sighting seen)
{
    size_t i = 0;
    while (i < survey->n_sightings && fabs(survey->sightings[i].frequency - seen.frequency) >
                                          (survey->sightings[i].symbol_rate + seen.symbol_rate) / 2)
        i++;
    if (i < survey->n_sightings) {
        seen.id = survey->sightings[i].id;
        seen.first_step = survey->sightings[i].first_step;
    } else {
        if (i == SURVEY_MAX_CARRIERS)
            return;
        seen.id = survey->next_id++;
        seen.first_step = survey->n_steps - MIN(survey->n_steps, SURVEY_MAX_DELAY_STEPS);
        for (survey->n_sightings++; i > 0 && survey->sightings[i - 1].frequency > seen.frequency; i--) {
            survey->sightings[i] = survey->sightings[i - 1];
            survey->n_misses[i] = survey->n_misses[i - 1];
        }
    }
    survey->sightings[i] = seen;
    survey->n_misses[i] = 0;
}

static void scan(carrier_survey *survey)
{
    const long n_bins = (long)survey->n_bins, band_bins = n_bins / FLOOR_BANDS;
    double levels[FLOOR_BANDS];
    for (long i = 0; i < FLOOR_BANDS; i++)
        levels[i] = level_of(survey, i * band_bins, (i + 1) * band_bins);
    sort_doubles(levels, FLOOR_BANDS);
    const double noise = levels[FLOOR_BANDS / 16], threshold = 1.3 * noise;
    for (long low = -n_bins / 2, high = low; low < n_bins / 2; low = ++high) {
        while (high < n_bins / 2 && level_at(survey, high) > threshold)
            high++;
        if (high - low < SURVEY_LEAST_BINS)
            continue;
        const double top = level_of(survey, low + (high - low) / 4, high - (high - low) / 4);
        long first = low, last = high;
        while (first < last && level_at(survey, first) < (top + noise) / 2)
            first++;
        while (last > first && level_at(survey, last) < (top + noise) / 2)
            last--;
        if (last - first >= SURVEY_LEAST_BINS && top > 1.45 * noise)
            note(survey, (sighting){.frequency = (double)(first + last) / 2 / (double)n_bins,
                                    .symbol_rate = (double)(last + 1 - first) / (double)n_bins,
                                    .rolloff = 0.35,
                                    .esn0_db = 10 * log10(top / noise - 1)});
    }
    size_t n_kept = 0;
    for (size_t i = 0; i < survey->n_sightings; i++)
        if (survey->n_misses[i] < LOST_SCANS) {
            survey->sightings[n_kept] = survey->sightings[i];
            survey->n_misses[n_kept++] = survey->n_misses[i] + 1;
        }
    survey->n_sightings = n_kept;
    survey->n_spectra = 0;
    memset(survey->sums, 0, survey->n_bins * sizeof *survey->sums);
}

void survey_step(carrier_survey *survey, const float *powers, size_t n_spectra)
{
    for (size_t i = 0; i < survey->n_bins; i++)
        survey->sums[i] += (double)n_spectra * powers[i];
    survey->n_spectra += n_spectra;
    if (++survey->n_steps % SCAN_STEPS == 0)
        scan(survey);
}

void survey_finish(carrier_survey *survey)
{
    if (survey->n_spectra > 0 && survey->n_steps < SCAN_STEPS)
        scan(survey);
}

size_t survey_sightings(const carrier_survey *survey, const sighting **sightings)
{
    *sightings = survey->sightings;
    return survey->n_sightings;
}
