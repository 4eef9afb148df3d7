/* liquid-dsp's objects in a row. Its own resamplers keep a phase that cannot be set, so blocks filtered
 * apart would not join: we step through a firpfb bank ourselves. */
#include "rx/dsp/filter/channel_filter.h"

#include <liquid/liquid.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"

enum {
    MIX_SAMPLES = 1024, /* The oscillator is set anew this often, as its frequency is only a float. */
    FILTER_SAMPLES = MAX_MATCHED_TAPS - 1, /* One turn of fftfilt. */
    PHASES_PER_SYMBOL = 512,
    MAX_TAPS = 2 * INTERPOLATOR_REACH * (PHASES_PER_SYMBOL + MAX_SAMPLES_PER_SYMBOL) + 2 * PHASES_PER_SYMBOL,
};

static const float STOP_BAND_DB = 70;
static const double RESAMPLER_REACH_SYMBOLS = 3.3; /* What that takes, from 0.68 to 1.32 symbol rates. */

struct liquid_channel {
    nco_crcf mixer;
    firpfb_crcf resampler;
    fftfilt_crcf matched;
    double samples_per_symbol, rolloff; /* What the two filters were made for. */
    unsigned n_phases, resampler_delay, matched_delay;

    float complex mixed[MIX_SAMPLES];
    size_t n_taken; /* Of the job's input. */
    float taps[MAX_TAPS];
};

liquid_channel *liquid_channel_create(void)
{
    liquid_channel *channel = calloc(1, sizeof *channel);
    if (channel)
        channel->mixer = nco_crcf_create(LIQUID_VCO);
    return channel;
}

static void destroy_filters(liquid_channel *channel)
{
    if (channel->resampler)
        firpfb_crcf_destroy(channel->resampler);
    if (channel->matched)
        fftfilt_crcf_destroy(channel->matched);
}

void liquid_channel_destroy(liquid_channel *channel)
{
    if (!channel)
        return;
    destroy_filters(channel);
    nco_crcf_destroy(channel->mixer);
    free(channel);
}

/* The resampler cuts off at the symbol rate: what it lets alias, the matched filter then removes. */
static void make_filters(liquid_channel *channel, const channel_tuning *tuning)
{
    destroy_filters(channel);
    channel->samples_per_symbol = tuning->samples_per_symbol;
    channel->rolloff = tuning->rolloff;

    channel->n_phases = (unsigned)ceil(PHASES_PER_SYMBOL / tuning->samples_per_symbol);
    channel->resampler_delay = (unsigned)ceil(RESAMPLER_REACH_SYMBOLS * tuning->samples_per_symbol);
    unsigned n_taps = 2 * channel->resampler_delay * channel->n_phases;
    design_lowpass(channel->taps, n_taps + 1, 1 / (tuning->samples_per_symbol * channel->n_phases),
                   STOP_BAND_DB);
    scale_to_sum(channel->taps, n_taps, channel->n_phases);
    channel->resampler = firpfb_crcf_create(channel->n_phases, channel->taps, n_taps);

    n_taps = channel_matched_taps(tuning, channel->taps);
    channel->matched_delay = n_taps / 2;
    channel->matched = fftfilt_crcf_create(channel->taps, n_taps, FILTER_SAMPLES);
}

/* The resampler alone does the filtering. */
bool liquid_channel_make_flat(liquid_channel *channel, const channel_tuning *tuning)
{
    channel->samples_per_symbol = tuning->samples_per_symbol;
    channel->n_phases = (unsigned)ceil(PHASES_PER_SYMBOL / tuning->samples_per_symbol);
    const double taps_per_output = tuning->step * channel->n_phases;
    const size_t reach = channel_flat_tap_count(tuning, taps_per_output) / 2;
    channel->resampler_delay = (unsigned)divide_up(reach, channel->n_phases);
    const unsigned n_taps = 2 * channel->resampler_delay * channel->n_phases;
    float *taps = calloc(n_taps + 1, sizeof *taps);
    if (!taps)
        return false;
    channel_flat_taps(tuning, taps_per_output, taps + n_taps / 2 - reach);
    scale_to_sum(taps, n_taps, channel->n_phases);
    channel->resampler = firpfb_crcf_create(channel->n_phases, taps, n_taps);
    free(taps);
    return channel->resampler;
}

/* The next mixed sample. Past the job's input come zeros, which only fill the filter's last turn. */
static float complex take_mixed(liquid_channel *channel, const channel_tuning *tuning, const channel_job *job)
{
    const size_t index = channel->n_taken++;
    if (index % MIX_SAMPLES == 0) {
        const size_t n_input = channel_input_samples(tuning, job->n_out);
        const size_t n_mixed = index < n_input ? MIN(n_input - index, MIX_SAMPLES) : 0;
        memset(channel->mixed + n_mixed, 0, (MIX_SAMPLES - n_mixed) * sizeof *channel->mixed);
        nco_crcf_set_phase(channel->mixer,
                           (float)(2 * M_PI * channel_mixer_cycles(tuning, job->mixer_index + index)));
        if (n_mixed > 0)
            nco_crcf_mix_block_down(channel->mixer, (float complex *)job->in + index, channel->mixed,
                                    n_mixed);
    }
    return channel->mixed[index % MIX_SAMPLES];
}

/* The mixed signal at job->in[place]. Places must rise from call to call. */
static float complex resampled_at(liquid_channel *channel, const channel_tuning *tuning,
                                  const channel_job *job, double place)
{
    if (tuning->step == 1 && channel->matched) {
        while (channel->n_taken < (size_t)place)
            take_mixed(channel, tuning, job);
        return take_mixed(channel, tuning, job);
    }
    const size_t phases = (size_t)lrint((place + channel->resampler_delay) * channel->n_phases);
    while (channel->n_taken * channel->n_phases <= phases)
        firpfb_crcf_push(channel->resampler, take_mixed(channel, tuning, job));
    float complex value;
    firpfb_crcf_execute(channel->resampler, phases - (channel->n_taken - 1) * channel->n_phases, &value);
    return value;
}

/*     for each output, from a filter's length before the first:
 *         mix input samples, and push them into the polyphase bank, until it is centred on the output
 *         read the nearest phase of the bank
 *     matched-filter those values, FILTER_SAMPLES at a time, and drop the filter's start */
void liquid_channel_run(liquid_channel *channel, const channel_tuning *tuning, const channel_job *job)
{
    if (channel->samples_per_symbol != tuning->samples_per_symbol || channel->rolloff != tuning->rolloff)
        make_filters(channel, tuning);
    firpfb_crcf_reset(channel->resampler);
    nco_crcf_set_frequency(channel->mixer,
                           (float)(2 * M_PI * (double)tuning->centre_bin / (double)tuning->fft_size));
    channel->n_taken = 0;

    const double first =
        (double)tuning->margin_samples + job->fraction - channel->matched_delay * tuning->step;
    if (!channel->matched) {
        for (size_t i = 0; i < job->n_out; i++)
            job->out[i] = resampled_at(channel, tuning, job, first + (double)i * tuning->step);
        return;
    }
    fftfilt_crcf_reset(channel->matched);
    fftfilt_crcf_set_scale(channel->matched, tuning->gain);
    const size_t n_early = 2 * channel->matched_delay; /* Outputs before the filter is full. */
    for (size_t done = 0; done < n_early + job->n_out; done += FILTER_SAMPLES) {
        float complex in[FILTER_SAMPLES], out[FILTER_SAMPLES];
        for (size_t i = 0; i < FILTER_SAMPLES; i++)
            in[i] = resampled_at(channel, tuning, job, first + (double)(done + i) * tuning->step);
        fftfilt_crcf_execute(channel->matched, in, out);
        const size_t from = MAX(done, n_early), end = MIN(done + FILTER_SAMPLES, n_early + job->n_out);
        if (from < end)
            memcpy(job->out + (from - n_early), out + (from - done), (end - from) * sizeof *out);
    }
}
