#include "rx/framed/tuner.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/dsp/acquire/acquisition.h"
#include "rx/framed/scout.h"

#define BLOCK_S 0.01 /* What a block adds to the delay, unless that makes it too short to be efficient. */
#define WORTH_TELLING 0.25 /* A move of the mixer, in symbol rates, that may be to another carrier. */

enum {
    MIN_BLOCK_SYMBOLS = 1024,
    MAX_BLOCK_SYMBOLS = TUNER_MAX_OUTPUTS / SAMPLES_PER_SYMBOL - 8,
    MAX_BLOCK_SAMPLES = 1 << 17
};
enum { MAX_FILTER_SYMBOLS = 96 }; /* The matched filter's reach at the least roll-off, and rounding. */

struct tuner {
    down_converter *converter;
    acquisition *acquisition; /* NULL if the symbol rate is given. */
    scout *scout;             /* NULL if it is not, or if no orbit would need one. */
    bool removes_dc;          /* The signal has none of its own. */
    size_t n_before, n_after, max_input_samples;
    bool has_plan, plans_look, stays_home;
};

static bool has_dc(const framed_format *format)
{
    float complex sum = 0;
    for (size_t label = 0; label < constellation_size(&format->constellation); label++)
        sum += format->constellation.points[label];
    return !format->is_randomised || cabsf(sum) > 0.1f;
}

static size_t block_samples(const tuner *self, double samples_per_symbol)
{
    const double n_symbols = BLOCK_S * self->converter->options.sample_rate_hz / samples_per_symbol;
    return (size_t)fmin(samples_per_symbol * fmin(fmax(n_symbols, MIN_BLOCK_SYMBOLS), MAX_BLOCK_SYMBOLS),
                        MAX_BLOCK_SAMPLES);
}

static size_t overlap_samples(const tuner *self, double samples_per_symbol, size_t n_outputs)
{
    const double n_symbols = (double)n_outputs / SAMPLES_PER_SYMBOL + MAX_FILTER_SYMBOLS;
    return (size_t)(n_symbols * samples_per_symbol) +
           (self->removes_dc ? correction_reach(samples_per_symbol) : 0);
}

static qcrx_status prepare(tuner *self, const waveform_options *options, const sync_word *word,
                           waveform_layout *layout)
{
    const bool is_blind = options->symbol_rate_hz == 0;
    const double most = is_blind ? acquisition_greatest_oversampling(options)
                                 : options->sample_rate_hz / options->symbol_rate_hz;
    self->converter = down_converter_create(options, most);
    if (!self->converter)
        return FAIL_OUT_OF_MEMORY();
    self->removes_dc = !self->converter->takes_symbols && !has_dc(word->format);
    if (is_blind) {
        const acquisition_settings settings = {.removes_dc = self->removes_dc,
                                               .may_hold_patterns = !word->format->is_randomised};
        self->acquisition = acquisition_create(self->converter->ffts, options, &settings);
        if (!self->acquisition)
            return FAIL_OUT_OF_MEMORY();
        layout->max_tune_samples = acquisition_max_samples(self->acquisition);
    }
    if (scout_is_needed(options)) {
        self->scout = scout_create(self->converter, word);
        if (!self->scout)
            return FAIL_OUT_OF_MEMORY();
        layout->max_tune_samples = scout_max_samples(self->scout);
    }
    self->max_input_samples = (size_t)fmin(most * MAX_BLOCK_SYMBOLS, MAX_BLOCK_SAMPLES) +
                              overlap_samples(self, most, self->n_before) +
                              overlap_samples(self, most, self->n_after);
    layout->max_block_samples = self->max_input_samples;
    return QCRX_OK;
}

qcrx_status tuner_create(tuner **out, const waveform_options *options, const sync_word *word, size_t n_before,
                         size_t n_after, waveform_layout *layout)
{
    TRY(down_converter_check_rates(options));
    if (word->format->offset_quadrature &&
        (options->symbol_rate_hz == 0 || options->symbol_rate_hz == options->sample_rate_hz))
        return FAIL(QCRX_ERR_ARGUMENT, "OQPSK needs `symbol-rate`, and more than one sample a symbol");
    tuner *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    self->n_before = n_before;
    self->n_after = n_after;
    const qcrx_status status = prepare(self, options, word, layout);
    if (status == QCRX_OK)
        *out = self;
    else
        tuner_destroy(self);
    return status;
}

void tuner_destroy(tuner *self)
{
    if (!self)
        return;
    scout_destroy(self->scout);
    acquisition_destroy(self->acquisition);
    down_converter_destroy(self->converter);
    free(self);
}

down_converter_scratch *tuner_create_scratch(const tuner *self)
{
    return down_converter_create_scratch(self->converter, self->max_input_samples,
                                         self->n_before + TUNER_MAX_OUTPUTS + self->n_after);
}

const fft_bank *tuner_ffts(const tuner *self)
{
    return self->converter->ffts;
}

down_converter_setting tuner_current_setting(const tuner *self)
{
    return down_converter_current_setting(self->converter);
}

double tuner_plan_shift(tuner *self, double frequency)
{
    self->has_plan = true;
    const double moved = down_converter_plan_shift(self->converter, frequency / SAMPLES_PER_SYMBOL);
    if (self->acquisition)
        acquisition_recall(self->acquisition,
                           down_converter_frequency(self->converter) + moved / self->converter->channel.step);
    return SAMPLES_PER_SYMBOL * moved;
}

void tuner_stay_home(tuner *self, bool stays)
{
    self->stays_home = stays;
}

bool tuner_plan_look(tuner *self)
{
    self->plans_look = self->scout && !self->stays_home;
    self->has_plan |= self->plans_look;
    return self->plans_look;
}

/* The first output at or after a sample. */
static int64_t output_from(const tuner *self, uint64_t sample)
{
    return (int64_t)ceil(down_converter_output_at(self->converter, sample));
}

tuner_grid tuner_grid_of(const tuner *self, const sample_span *block)
{
    const double first_output = (double)output_from(self, block->first_sample);
    return (tuner_grid){down_converter_sample_at(self->converter, first_output),
                        self->converter->channel.step};
}

static tuner_news news_of(double drift, double drift_error, double n_samples, double samples_per_symbol)
{
    const double scale = samples_per_symbol * samples_per_symbol;
    return (tuner_news){.drift = drift * scale,
                        .drift_error = drift_error * scale,
                        .n_symbols = n_samples / samples_per_symbol};
}

/* It may move *frequency, the mixer's. False while the scout wants more samples. */
static bool send_scout(tuner *self, const sample_span *span, tune_result *result, double *frequency,
                       tuner_news *news)
{
    const waveform_options *options = &self->converter->options;
    carrier_sweep stream = {.frequency = *frequency};
    result->n_wanted = self->scout && !self->stays_home ? scout_look(self->scout, span, &stream) : 0;
    if (!options->has_neighbours && fabs(stream.frequency - *frequency) * options->sample_rate_hz >
                                        WORTH_TELLING * options->symbol_rate_hz)
        log_line(&options->log, "nothing at %+.0f Hz; taking the stream at %+.0f Hz as shifted by Doppler",
                 options->centre_hz + remainder(*frequency, 1) * options->sample_rate_hz,
                 options->centre_hz + remainder(stream.frequency, 1) * options->sample_rate_hz);
    *frequency = stream.frequency;
    *news = news_of(stream.drift, stream.drift_error, 2 * (double)span->n_samples,
                    options->sample_rate_hz / options->symbol_rate_hz);
    return result->n_wanted == 0;
}

/* False while it wants more samples. */
static bool follow_plan(tuner *self, const sample_span *span, tune_result *result, tuner_news *news)
{
    const double mixer = down_converter_frequency(self->converter);
    double frequency = mixer;
    if (self->plans_look && !send_scout(self, span, result, &frequency, news))
        return false;
    if (frequency != mixer)
        news->shift =
            tuner_plan_shift(self, (frequency - mixer) * self->converter->channel.samples_per_symbol);
    down_converter_shift(self->converter, (double)output_from(self, span->first_sample));
    return true;
}

/* False while it wants more samples. */
static bool find_carrier(tuner *self, const sample_span *span, tune_result *result, tuner_news *news)
{
    const waveform_options *options = &self->converter->options;
    acquisition_result found = {
        .carrier = {.frequency = options->frequency_offset_hz / options->sample_rate_hz,
                    .rolloff = options->rolloff > 0 ? options->rolloff : FRAMED_DEFAULT_ROLLOFF}};
    if (self->acquisition) {
        acquisition_step(self->acquisition, span, result, &found);
        if (!result->ready)
            return false;
        *news = news_of(found.drift, found.drift_error, 2 * found.n_samples_to_middle,
                        1 / found.carrier.symbol_rate);
    } else if (!send_scout(self, span, result, &found.carrier.frequency, news)) {
        return false;
    }
    const double samples_per_symbol =
        self->acquisition ? 1 / found.carrier.symbol_rate : options->sample_rate_hz / options->symbol_rate_hz;
    const sample_correction dc_only = {
        .removes.dc = true, .samples_per_symbol = samples_per_symbol, .gain = 1};
    down_converter_tune(self->converter, samples_per_symbol, found.carrier.rolloff, found.carrier.frequency,
                        1);
    down_converter_start(self->converter, span->first_sample + result->n_dropped);
    if (self->removes_dc)
        down_converter_correct(self->converter, &dc_only);
    return true;
}

tuner_news tuner_tune(tuner *self, const sample_span *span, tune_result *result)
{
    *result = (tune_result){0};
    tuner_news news = {0};
    if (span->begins_signal) {
        self->stays_home = false;
        if (self->acquisition)
            acquisition_recall(self->acquisition, NAN);
    }
    if (!(self->has_plan ? follow_plan(self, span, result, &news) : find_carrier(self, span, result, &news)))
        return news;
    self->has_plan = self->plans_look = false;
    const double samples_per_symbol = self->converter->channel.samples_per_symbol;
    const block_cut cut = {.block_samples = block_samples(self, samples_per_symbol),
                           .overlap_before = overlap_samples(self, samples_per_symbol, self->n_before),
                           .overlap_after = overlap_samples(self, samples_per_symbol, self->n_after)};
    down_converter_cut(self->converter, cut, result);
    return news;
}

/* Symbols go to the even outputs, and zeros between. */
static void spread_symbols(const tuner *self, const sample_span *block, size_t n_out, float complex *out)
{
    const ptrdiff_t n_early = (ptrdiff_t)self->n_before / SAMPLES_PER_SYMBOL;
    down_converter_mix(self->converter, block->samples - n_early, (int64_t)block->first_sample - n_early,
                       divide_up(n_out, SAMPLES_PER_SYMBOL), out);
    for (size_t i = n_out; i-- > 0;)
        out[i] = i % SAMPLES_PER_SYMBOL ? 0 : out[i / SAMPLES_PER_SYMBOL];
}

size_t tuner_filter(const tuner *self, down_converter_scratch *scratch, const sample_span *block,
                    float complex *out)
{
    const int64_t first = output_from(self, block->first_sample);
    const size_t count = (size_t)(output_from(self, block->first_sample + block->n_samples) - first);
    const size_t n_out = self->n_before + count + self->n_after;
    if (self->converter->takes_symbols)
        spread_symbols(self, block, n_out, out - self->n_before);
    else
        down_converter_run(self->converter, scratch, block, first - (int64_t)self->n_before, n_out,
                           out - self->n_before, NULL);
    return count;
}
