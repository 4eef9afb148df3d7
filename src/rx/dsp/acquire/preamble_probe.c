#include "rx/dsp/acquire/preamble_probe.h"

#include <stdlib.h>
#include <string.h>

#include "rx/dsp/acquire/search_ration.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/filter/channel_filter.h"

static const double MIDDLING_ROLLOFF = 0.2; /* Its filter costs any from 0.05 to 0.35 about 0.1 dB. */
static const double WORTHY_LINE_SNR = 100;  /* A far weaker line tells less of the carrier than this. */

struct preamble_probe {
    preamble_finder finder;
    double samples_per_symbol, rolloff;
    interpolator table;
    channel_tuning tuning;
    fast_channel *channel;
    float complex *cleaned, *outputs;
    size_t n_outputs;

    search_ration ration;
    uint64_t seen_until, probed_until; /* Samples. */
};

static size_t outputs_for(const preamble_probe *probe, size_t n_periods)
{
    return 2 * (n_periods + probe->finder.reach);
}

preamble_probe *preamble_probe_create(const fft_bank *ffts, const waveform_options *options,
                                      const preamble_finder *finder)
{
    preamble_probe *probe = calloc(1, sizeof *probe);
    if (!probe)
        return NULL;
    probe->finder = *finder;
    probe->samples_per_symbol = options->sample_rate_hz / options->symbol_rate_hz;
    probe->rolloff = options->rolloff > 0 ? options->rolloff
                                          : fmax(fmin(MIDDLING_ROLLOFF, probe->samples_per_symbol - 1), 0.05);
    interpolator_init(&probe->table);
    channel_tuning_init(&probe->tuning, probe->samples_per_symbol, probe->rolloff, 0, 1);
    const size_t max_outputs = outputs_for(probe, finder->max_periods);
    probe->channel = fast_channel_create(ffts, &probe->table, probe->tuning.fft_size, max_outputs);
    probe->cleaned = fft_buffer(channel_input_samples(&probe->tuning, max_outputs));
    probe->outputs = fft_buffer(max_outputs);
    if (probe->channel && probe->cleaned && probe->outputs)
        return probe;
    preamble_probe_destroy(probe);
    return NULL;
}

void preamble_probe_destroy(preamble_probe *probe)
{
    if (!probe)
        return;
    fast_channel_destroy(probe->channel);
    free(probe->cleaned);
    free(probe->outputs);
    free(probe);
}

void preamble_probe_restart(preamble_probe *probe, uint64_t first_sample)
{
    if (first_sample > probe->seen_until)
        search_ration_earn(&probe->ration,
                           (double)(first_sample - probe->seen_until) / probe->samples_per_symbol);
    probe->seen_until = probe->probed_until = first_sample;
}

static void sample_outputs(const void *source, double instant, size_t count, float complex *values)
{
    const preamble_probe *probe = source;
    memset(values, 0, count * sizeof *values);
    const double guard = INTERPOLATOR_REACH / 2.0 + 1;
    const double first = fmax(ceil(guard - instant), 0);
    const double end = fmin(floor((double)probe->n_outputs / 2 - guard - instant), (double)count);
    if (first < end)
        resample(&probe->table, probe->outputs, 2 * (instant + first), 2, (size_t)(end - first),
                 values + (size_t)first);
}

static void filter_from(preamble_probe *probe, const probed_window *window, size_t n_periods)
{
    const channel_tuning *tuning = &probe->tuning;
    probe->n_outputs = outputs_for(probe, n_periods);
    const ptrdiff_t first = (ptrdiff_t)(probe->probed_until - window->first_sample);
    correct_samples(window->correction, window->view, first - (ptrdiff_t)tuning->margin_samples,
                    channel_input_samples(tuning, probe->n_outputs), probe->cleaned, NULL);
    fast_channel_run(probe->channel, tuning,
                     &(channel_job){.in = probe->cleaned, .n_out = probe->n_outputs, .out = probe->outputs});
}

static carrier_fit describe_carrier(const preamble_probe *probe, double cycles_per_symbol)
{
    const channel_tuning *tuning = &probe->tuning;
    return (carrier_fit){
        .frequency = (double)tuning->centre_bin / (double)tuning->fft_size +
                     cycles_per_symbol / probe->samples_per_symbol,
        .symbol_rate = 1 / probe->samples_per_symbol,
        .rolloff = probe->rolloff,
        .snr = WORTHY_LINE_SNR,
        .power = crealf(inner_product(probe->outputs, probe->outputs, probe->n_outputs)) /
                 (double)probe->n_outputs,
    };
}

bool preamble_probe_look(preamble_probe *probe, const probed_window *window, carrier_fit *fit)
{
    const double period_samples = 2 * probe->tuning.step;
    const uint64_t end = window->first_sample + window->view.n_samples;
    search_ration_earn(&probe->ration, (double)(end - MIN(probe->seen_until, end)) / period_samples);
    probe->seen_until = MAX(probe->seen_until, end);
    probe->tuning.centre_bin = lround(window->frequency * (double)probe->tuning.fft_size);
    for (uint64_t first = MAX(probe->probed_until, window->first_sample); first < end;
         first = probe->probed_until) {
        const double n_left = (double)(end - first) / period_samples - (double)probe->finder.reach;
        const size_t n_periods = (size_t)fmax(fmin(n_left, (double)probe->finder.max_periods), 0);
        if (n_periods < probe->finder.reach ||
            !search_ration_spend(&probe->ration, (double)probe->finder.max_periods, window->has_hump))
            break;
        probe->probed_until = first;
        filter_from(probe, window, n_periods);
        probe->probed_until += (uint64_t)((double)n_periods * period_samples);
        double frequency;
        if (probe->finder.find(probe->finder.context, &(symbol_sampler){sample_outputs, probe, false},
                               n_periods, &frequency)) {
            *fit = describe_carrier(probe, frequency);
            probe->ration = (search_ration){0};
            return true;
        }
    }
    return false;
}
