#include "rx/framed/detector.h"

#include <math.h>
#include <stdlib.h>

#include "rx/framed/correlator.h"

#define GRID_LOSS 0.7f      /* What is left of a fit between the places and the frequencies that are tried. */
#define ROUNDING_FLOOR 1e-9 /* Of a block's energy. In silence, correlations are the FFT's rounding errors.  \
                             */

struct detector {
    const sync_word *word;
    size_t n_frequencies;
    correlator *bank;
    float *power;
    uint32_t *best;
    double *energy_before; /* [i]: of samples i - 2, i - 4, ... */
};

static sync_match guess_of_template(const detector *self, size_t template)
{
    const double steps = (double)(template % self->n_frequencies) - (double)(self->n_frequencies - 1) / 2;
    return (sync_match){.frequency = steps * sync_word_frequency_step(self->word),
                        .mirrored = template >= self->n_frequencies};
}

/* A word of BPSK, or one that looks the same in a mirror, cannot tell which way round the spectrum is. */
static bool shows_mirroring(const framed_format *format)
{
    float complex sum = 0;
    for (size_t i = 0; i < format->n_sync_symbols; i++)
        sum += format->sync[i] * format->sync[i];
    return cabsf(sum) < 0.75f * (float)format->n_sync_symbols;
}

static correlator *create_bank(const detector *self, bool fast)
{
    const size_t n_templates = self->n_frequencies * (shows_mirroring(self->word->format) ? 2 : 1);
    const size_t length = sync_word_samples(self->word);
    float complex *templates = malloc(n_templates * length * sizeof *templates);
    if (!templates)
        return NULL;
    for (size_t t = 0; t < n_templates; t++) {
        const sync_match guess = guess_of_template(self, t);
        sync_word_template(self->word, &guess, templates + t * length);
    }
    correlator *bank = correlator_create(templates, n_templates, length, fast);
    free(templates);
    return bank;
}

detector *detector_create(const sync_word *word, size_t max_places, bool fast)
{
    detector *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->word = word;
    self->n_frequencies = 1 + 2 * (size_t)lrint(DETECTOR_MAX_FREQUENCY / sync_word_frequency_step(word));
    self->bank = create_bank(self, fast);
    const size_t n_searched = max_places + 2; /* A peak needs both its neighbours. */
    self->power = malloc(n_searched * sizeof *self->power);
    self->best = malloc(n_searched * sizeof *self->best);
    self->energy_before = calloc(n_searched + sync_word_samples(word) + SAMPLES_PER_SYMBOL, sizeof(double));
    if (self->bank && self->power && self->best && self->energy_before)
        return self;
    detector_destroy(self);
    return NULL;
}

void detector_destroy(detector *self)
{
    if (!self)
        return;
    correlator_destroy(self->bank);
    free(self->power);
    free(self->best);
    free(self->energy_before);
    free(self);
}

size_t detector_max_matches(const sync_word *word, size_t n_places)
{
    return n_places / sync_word_samples(word) + 2;
}

/* Returns the total. */
static double sum_energy(detector *self, const float complex *samples, size_t n_samples)
{
    double *before = self->energy_before;
    for (size_t i = 0; i < n_samples; i++)
        before[i + SAMPLES_PER_SYMBOL] = before[i] + crealf(samples[i] * conjf(samples[i]));
    return before[n_samples] + before[n_samples + 1];
}

static double word_energy(const detector *self, size_t place)
{
    const double *start = self->energy_before + place, *end = start + sync_word_samples(self->word);
    const size_t lag = self->word->format->offset_quadrature;
    return (end[0] - start[0] + end[lag] - start[lag]) / 2;
}

static size_t keep_match(const detector *self, sync_match *matches, size_t n_matches, sync_match match)
{
    if (n_matches > 0 && match.place - matches[n_matches - 1].place < (double)sync_word_samples(self->word)) {
        if (match.fit <= matches[n_matches - 1].fit)
            return n_matches;
        n_matches--;
    }
    matches[n_matches] = match;
    return n_matches + 1;
}

size_t detector_run(detector *self, const float complex *samples, size_t n_places, sync_match *matches)
{
    const sync_word *word = self->word;
    correlator_run(self->bank, samples - 1, n_places + 2, self->power, self->best);
    const double floor_energy =
        ROUNDING_FLOOR * sum_energy(self, samples - 1, n_places + 1 + sync_word_samples(word));
    const float least_fit = sync_word_fit_for(word, DETECTION_EVIDENCE);
    const double least_power = GRID_LOSS * least_fit * (double)word->format->n_sync_symbols;

    const float *power = self->power;
    size_t n_matches = 0;
    for (size_t i = 1; i <= n_places; i++) {
        if (power[i] <= least_power * (word_energy(self, i) + floor_energy) || power[i] <= power[i - 1] ||
            power[i] < power[i + 1])
            continue;
        sync_match guess = guess_of_template(self, self->best[i]);
        guess.place = (double)i - 1;
        const sync_match match = sync_word_match(word, samples, guess);
        if (match.fit >= least_fit)
            n_matches = keep_match(self, matches, n_matches, match);
    }
    return n_matches;
}
