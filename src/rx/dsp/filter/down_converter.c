#include "rx/dsp/filter/down_converter.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/dsp/complex_math.h"

static const double LEAST_OVERSAMPLING = 1.05;

struct down_converter_scratch {
    float complex *corrected;
    fast_channel *fast;
    liquid_channel *liquid;
};

qcrx_status down_converter_check_offset(double offset_hz, double sample_rate_hz)
{
    if (fabs(offset_hz) > sample_rate_hz / 2)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "a frequency offset of %g Hz lies outside the %g Hz that the samples span", offset_hz,
                    sample_rate_hz);
    return QCRX_OK;
}

qcrx_status down_converter_check_rates(const waveform_options *options)
{
    if (!(options->sample_rate_hz > 0))
        return FAIL(QCRX_ERR_ARGUMENT, "the sample rate is unknown; give `sample-rate`");
    TRY(down_converter_check_offset(options->frequency_offset_hz, options->sample_rate_hz));
    if (options->symbol_rate_hz == 0 || options->symbol_rate_hz == options->sample_rate_hz)
        return QCRX_OK;
    const double samples_per_symbol = options->sample_rate_hz / options->symbol_rate_hz;
    if (samples_per_symbol < LEAST_OVERSAMPLING || samples_per_symbol > MAX_SAMPLES_PER_SYMBOL)
        return FAIL(
            QCRX_ERR_ARGUMENT,
            "a sample rate of %g Hz and a symbol rate of %g Hz make %.4g samples a symbol; it must be "
            "from %g to %d, or exactly 1",
            options->sample_rate_hz, options->symbol_rate_hz, samples_per_symbol, LEAST_OVERSAMPLING,
            MAX_SAMPLES_PER_SYMBOL);
    return QCRX_OK;
}

down_converter *down_converter_create(const waveform_options *options, double max_samples_per_symbol)
{
    down_converter *converter = calloc(1, sizeof *converter);
    if (!converter)
        return NULL;
    converter->options = *options;
    converter->takes_symbols = options->symbol_rate_hz == options->sample_rate_hz;
    converter->max_samples_per_symbol = max_samples_per_symbol;
    interpolator_init(&converter->table);
    converter->ffts =
        fft_bank_create(MAX(channel_fft_size(max_samples_per_symbol), DOWN_CONVERTER_LEAST_FFT_SIZE));
    if (converter->ffts)
        return converter;
    free(converter);
    return NULL;
}

void down_converter_destroy(down_converter *converter)
{
    if (!converter)
        return;
    fft_bank_destroy(converter->ffts);
    free(converter);
}

void down_converter_tune(down_converter *converter, double samples_per_symbol, double rolloff,
                         double frequency, float gain)
{
    channel_tuning_init(&converter->channel, samples_per_symbol, rolloff, frequency, gain);
    converter->corrects = false;
    converter->planned_shift_bins = 0;
}

void down_converter_start(down_converter *converter, uint64_t origin)
{
    converter->origin = origin;
    converter->channel.phase_cycles = 0;
}

void down_converter_correct(down_converter *converter, const sample_correction *correction)
{
    converter->corrects = true;
    converter->correction = *correction;
}

void down_converter_cut(down_converter *converter, block_cut cut, tune_result *result)
{
    converter->cut = cut;
    result->ready = true;
    result->block_samples = cut.block_samples;
    result->overlap_before = cut.overlap_before;
    result->overlap_after = cut.overlap_after;
}

/* The mixer moves by whole bins of the filter's transform. This is one, in cycles an output. */
static double bin_frequency(const channel_tuning *channel)
{
    return channel->step / (double)channel->fft_size;
}

double down_converter_plan_shift(down_converter *converter, double frequency)
{
    converter->planned_shift_bins = lround(frequency / bin_frequency(&converter->channel));
    return (double)converter->planned_shift_bins * bin_frequency(&converter->channel);
}

void down_converter_shift(down_converter *converter, double pivot)
{
    channel_tuning *channel = &converter->channel;
    const double moved = (double)converter->planned_shift_bins * bin_frequency(channel);
    channel->phase_cycles = remainder(channel->phase_cycles - moved * pivot, 1);
    channel->centre_bin += converter->planned_shift_bins;
    converter->planned_shift_bins = 0;
}

double down_converter_frequency(const down_converter *converter)
{
    return (double)converter->channel.centre_bin / (double)converter->channel.fft_size;
}

down_converter_setting down_converter_current_setting(const down_converter *converter)
{
    const waveform_options *options = &converter->options;
    const double symbol_rate_hz = options->sample_rate_hz / converter->channel.samples_per_symbol;
    const frontend_choice by_rate = symbol_rate_hz > FASTEST_LIQUID_HZ ? FRONTEND_FAST : FRONTEND_LIQUID;
    return (down_converter_setting){
        .symbol_rate_hz = symbol_rate_hz,
        .rolloff = converter->takes_symbols ? NAN : converter->channel.rolloff,
        .mixer_hz =
            down_converter_frequency(converter) * options->sample_rate_hz - options->frequency_offset_hz,
        .frontend = options->frontend == FRONTEND_AUTO ? by_rate : options->frontend,
    };
}

double down_converter_output_at(const down_converter *converter, uint64_t sample)
{
    return (double)(int64_t)(sample - converter->origin) / converter->channel.step;
}

double down_converter_sample_at(const down_converter *converter, double output)
{
    return (double)converter->origin + output * converter->channel.step;
}

down_converter_scratch *down_converter_create_scratch(const down_converter *converter, size_t max_samples,
                                                      size_t max_outputs)
{
    down_converter_scratch *scratch = malloc(sizeof *scratch);
    if (!scratch)
        return NULL;
    const size_t max_fft_size = channel_fft_size(converter->max_samples_per_symbol);
    *scratch = (down_converter_scratch){
        .corrected = fft_buffer(max_samples),
        .fast = fast_channel_create(converter->ffts, &converter->table, max_fft_size, max_outputs),
        .liquid = liquid_channel_create(),
    };
    if (scratch->corrected && scratch->fast && scratch->liquid)
        return scratch;
    down_converter_destroy_scratch(scratch);
    return NULL;
}

void down_converter_destroy_scratch(down_converter_scratch *scratch)
{
    if (!scratch)
        return;
    free(scratch->corrected);
    fast_channel_destroy(scratch->fast);
    liquid_channel_destroy(scratch->liquid);
    free(scratch);
}

/* `first` counts from the block's first sample. */
static void load_samples(const down_converter *converter, const sample_span *block, ptrdiff_t first,
                         size_t n_samples, float complex *out, sample_statistics *statistics)
{
    const block_cut *cut = &converter->cut;
    const sample_view view = {block->samples - cut->overlap_before,
                              cut->overlap_before + cut->block_samples + cut->overlap_after};
    if (converter->corrects)
        correct_samples(&converter->correction, view, first + (ptrdiff_t)cut->overlap_before, n_samples, out,
                        statistics);
    else
        memcpy(out, block->samples + first, n_samples * sizeof *out);
}

channel_job down_converter_job(const down_converter *converter, const sample_span *block, int64_t first,
                               size_t n_outputs, ptrdiff_t *first_input)
{
    const channel_tuning *channel = &converter->channel;
    const double place = (double)first * channel->step; /* This and the next count from the origin. */
    const int64_t mixer_index = (int64_t)floor(place) - (int64_t)channel->margin_samples;
    *first_input = mixer_index - (int64_t)(block->first_sample - converter->origin);
    return (channel_job){
        .mixer_index = (size_t)mixer_index, .fraction = place - floor(place), .n_out = n_outputs};
}

void down_converter_run(const down_converter *converter, down_converter_scratch *scratch,
                        const sample_span *block, int64_t first, size_t n_outputs, float complex *out,
                        sample_statistics *statistics)
{
    const channel_tuning *channel = &converter->channel;
    ptrdiff_t first_input;
    channel_job job = down_converter_job(converter, block, first, n_outputs, &first_input);
    load_samples(converter, block, first_input, channel_input_samples(channel, n_outputs), scratch->corrected,
                 statistics);
    job.in = scratch->corrected;
    job.out = out;
    if (down_converter_current_setting(converter).frontend == FRONTEND_LIQUID)
        liquid_channel_run(scratch->liquid, channel, &job);
    else
        fast_channel_run(scratch->fast, channel, &job);
}

void down_converter_mix(const down_converter *converter, const float complex *in, int64_t first,
                        size_t n_symbols, float complex *out)
{
    const double cycles =
        channel_mixer_cycles(&converter->channel, (size_t)first - (size_t)converter->origin);
    if (converter->channel.centre_bin != 0 || cycles != 0)
        turn_values(out, in, (long)n_symbols, -cycles, -down_converter_frequency(converter));
    else if (out != in)
        memcpy(out, in, n_symbols * sizeof *out);
}
