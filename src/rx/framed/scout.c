#include "rx/framed/scout.h"

#include <stdlib.h>

#include "rx/dsp/doppler.h"
#include "rx/framed/detector.h"
#include "rx/framed/track/chain.h"

#define PLAIN_SCORE 4.5 /* Of a carrier's edges. */

/* In symbol rates from the mixer. */
#define CENTRED_OFFSET 0.025 /* With the error of a glance, the detector still reaches it. */
#define SAFE_OFFSET 0.045    /* With the error of one word, it does too. */
#define REACHED_OFFSET 0.053 /* With the error of a longer look, the detector may. */
#define NEAR_OFFSET 0.25     /* A carrier this near comes before any other. */

enum {
    GLANCE_SYMBOLS = 2048, /* About what the first frame waits for anyway. */
    LEAST_LOOK_SYMBOLS = 6144,
    MOST_WORDS = 4, /* A weak word now and then falls short. */
    MAX_LOOK_SAMPLES = 1 << 21,
    FILTER_SYMBOLS = 256, /* The matched filter's reach to both sides, and more. */
    KEPT_PLACES = 32,
    PIECE_OUTPUTS = 2048,
    MAX_OUTPUTS = PIECE_OUTPUTS + SAMPLES_PER_SYMBOL * FRAMED_MAX_SYNC_SYMBOLS + 2 * SYNC_MATCH_REACH,
};

struct scout {
    const down_converter *converter;
    const sync_word *word;
    double samples_per_symbol;
    spectrogram *spectra;
    sweep_meter *sweeps;

    down_converter trial; /* A copy that it may tune. */
    down_converter_scratch *filter;
    detector *finder;
    float complex *outputs;
    sync_match *matches;
    double places[KEPT_PLACES]; /* Of the latest matches in the span. */
    size_t n_places;
};

bool scout_is_needed(const waveform_options *options)
{
    return options->symbol_rate_hz > 0 && options->symbol_rate_hz != options->sample_rate_hz &&
           DETECTOR_MAX_FREQUENCY * options->symbol_rate_hz < DOPPLER_MAX_SHIFT_HZ;
}

scout *scout_create(const down_converter *converter, const sync_word *word)
{
    scout *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->converter = converter;
    self->word = word;
    self->samples_per_symbol = converter->options.sample_rate_hz / converter->options.symbol_rate_hz;
    self->spectra = spectrogram_create(converter->ffts);
    self->sweeps = sweep_meter_create(self->spectra);
    const double max_symbols = (double)MAX_OUTPUTS / SAMPLES_PER_SYMBOL + FILTER_SYMBOLS;
    self->filter = down_converter_create_scratch(converter, (size_t)(max_symbols * self->samples_per_symbol),
                                                 MAX_OUTPUTS);
    self->finder = detector_create(word, PIECE_OUTPUTS, true);
    self->outputs = fft_buffer(MAX_OUTPUTS);
    self->matches = malloc(detector_max_matches(word, PIECE_OUTPUTS) * sizeof *self->matches);
    if (self->spectra && self->sweeps && self->filter && self->finder && self->outputs && self->matches)
        return self;
    scout_destroy(self);
    return NULL;
}

void scout_destroy(scout *self)
{
    if (!self)
        return;
    sweep_meter_destroy(self->sweeps);
    spectrogram_destroy(self->spectra);
    down_converter_destroy_scratch(self->filter);
    detector_destroy(self->finder);
    free(self->outputs);
    free(self->matches);
    free(self);
}

/* Enough to hold so many whole sync words, wherever in a frame they start. */
static size_t samples_for_words(const scout *self, size_t n_words)
{
    const framed_format *format = self->word->format;
    const size_t n_symbols =
        MAX(n_words * format->n_symbols + 2 * format->n_sync_symbols + FILTER_SYMBOLS, LEAST_LOOK_SYMBOLS);
    return (size_t)fmin((double)n_symbols * self->samples_per_symbol, MAX_LOOK_SAMPLES);
}

size_t scout_max_samples(const scout *self)
{
    return samples_for_words(self, MOST_WORDS);
}

/* Its score is 0 if the samples are silent. Its frequency is that at their start. */
static carrier_sweep find_carrier(scout *self, sample_view view, double mixer)
{
    const waveform_options *options = &self->converter->options;
    const double rate = 1 / self->samples_per_symbol;
    sample_correction correction;
    if (correction_fit(&correction, view, self->samples_per_symbol, (removable_faults){0}) == 0)
        return (carrier_sweep){0};
    sweep_limits limits = {.symbol_rate = rate,
                           .frequency = mixer,
                           .reach = 2 * NEAR_OFFSET * rate,
                           .max_drift = doppler_max_drift(options->symbol_rate_hz) * rate * rate};
    carrier_sweep found = sweep_measure(self->sweeps, &correction, view, &limits);
    if (found.score < PLAIN_SCORE || fabs(found.frequency - mixer) > NEAR_OFFSET * rate) {
        limits.frequency = options->frequency_offset_hz / options->sample_rate_hz;
        limits.reach = options->has_neighbours ? rate / 2 : DOPPLER_MAX_SHIFT_HZ / options->sample_rate_hz;
        found = sweep_measure(self->sweeps, &correction, view, &limits);
    }
    found.drift = fabs(found.drift) > found.drift_error ? found.drift : 0;
    found.frequency -= found.drift * (double)view.n_samples / 2;
    return found;
}

/* Other data pass the detector now and then, so it takes one sure word, or two a whole number of frames
 * apart. */
static bool confirms_stream(scout *self, sync_match match)
{
    const framed_format *format = self->word->format;
    const double frame_samples = (double)framed_frame_samples(format);
    const double slack = (double)(MOST_WORDS * framed_slack_samples(format) + SAMPLES_PER_SYMBOL);
    bool is_sure = sync_word_evidence(self->word, match.fit) >= SURE_EVIDENCE;
    for (size_t i = 0; i < MIN(self->n_places, KEPT_PLACES); i++) {
        const double distance = match.place - self->places[i];
        is_sure |= distance > frame_samples / 2 && fabs(remainder(distance, frame_samples)) <= slack;
    }
    self->places[self->n_places++ % KEPT_PLACES] = match.place;
    return is_sure;
}

static double word_offset_in_piece(scout *self, const sample_span *span, size_t first, size_t n_places)
{
    const size_t n_outputs = n_places + sync_word_samples(self->word) + 2 * (size_t)SYNC_MATCH_REACH;
    down_converter_run(&self->trial, self->filter, span, (int64_t)first, n_outputs, self->outputs, NULL);
    const size_t n_matches =
        detector_run(self->finder, self->outputs + SYNC_MATCH_REACH, n_places, self->matches);
    for (sync_match *match = self->matches; match < self->matches + n_matches; match++) {
        match->place += (double)first;
        if (confirms_stream(self, *match))
            return match->mirrored ? -match->frequency : match->frequency;
    }
    return NAN;
}

/* Filters and searches the span a piece at a time, each at the carrier's own frequency. Returns how far from
 * that the sync word lies, in symbol rates; NaN if there is none. */
static double word_offset(scout *self, const sample_span *span, carrier_sweep carrier)
{
    const double rolloff = self->converter->options.rolloff,
                 step = self->samples_per_symbol / SAMPLES_PER_SYMBOL;
    const size_t n_outputs = (size_t)((double)span->n_samples / step);
    const size_t n_spare = FILTER_SYMBOLS + sync_word_samples(self->word) + 2 * (size_t)SYNC_MATCH_REACH;
    self->n_places = 0;
    self->trial = *self->converter;
    self->trial.options.frontend = FRONTEND_FAST;
    for (size_t first = FILTER_SYMBOLS; first + n_spare < n_outputs; first += PIECE_OUTPUTS) {
        down_converter_tune(&self->trial, self->samples_per_symbol,
                            rolloff > 0 ? rolloff : FRAMED_DEFAULT_ROLLOFF,
                            carrier.frequency + carrier.drift * (double)first * step, 1);
        down_converter_start(&self->trial, span->first_sample);
        const double offset =
            word_offset_in_piece(self, span, first, MIN(n_outputs - n_spare - first, PIECE_OUTPUTS));
        if (!isnan(offset))
            return offset;
    }
    return NAN;
}

/* A long frame may leave the detector's range before its end. */
static bool may_sweep_far(const scout *self)
{
    return doppler_max_drift(self->converter->options.symbol_rate_hz) *
               (double)self->word->format->n_symbols >
           2 * CENTRED_OFFSET;
}

/* Given a carrier at `offset` from it. Just beyond its range, the detector finds only some of the words.
 * Patterns in the data make the spectrum lopsided, so a word that is well within range overrules it. */
static bool is_mixer_right(scout *self, const sample_span *span, carrier_sweep mixer, double offset)
{
    const double distance = fabs(offset) * self->samples_per_symbol;
    if (distance < CENTRED_OFFSET)
        return true;
    const double word_distance = fabs(word_offset(self, span, mixer));
    return word_distance < SAFE_OFFSET ||
           (!isnan(word_distance) && (distance < REACHED_OFFSET || distance > NEAR_OFFSET));
}

/*     for a glance, then for a frame, and then for several:
 *         find the carrier in the spectrum
 *         stay if there is none, or if the mixer serves as it is
 *         go to the carrier if it has the sync word */
size_t scout_look(scout *self, const sample_span *span, carrier_sweep *stream)
{
    const size_t n_glance = (size_t)(GLANCE_SYMBOLS * self->samples_per_symbol);
    if (span->n_samples < n_glance && !span->ends_run)
        return n_glance;
    const carrier_sweep carrier =
        find_carrier(self, (sample_view){span->samples, span->n_samples}, stream->frequency);
    const double offset = remainder(carrier.frequency - stream->frequency, 1);
    const bool is_whole = span->n_samples >= samples_for_words(self, 1) || span->ends_run;
    const bool may_stay = !may_sweep_far(self) || (is_whole && carrier.drift == 0);
    if (!(carrier.score >= PLAIN_SCORE) || (may_stay && is_mixer_right(self, span, *stream, offset)))
        return 0;
    if (!is_whole)
        return samples_for_words(self, 1);
    const double missed = word_offset(self, span, carrier);
    if (isnan(missed))
        return span->n_samples < scout_max_samples(self) && !span->ends_run ? scout_max_samples(self) : 0;
    const double correction = fabs(missed) > CENTRED_OFFSET ? missed / self->samples_per_symbol : 0;
    *stream = (carrier_sweep){stream->frequency + offset + correction, carrier.drift, carrier.drift_error,
                              carrier.score};
    return 0;
}
