/* Overlap-save that also mixes and decimates (Borgerding, 2006).
 *
 *     for each hop of the input:
 *         transform it, with a margin at each end
 *         take the bins round the carrier, which mixes it down, and turn them to the mixer's phase
 *         weigh them by the matched filter's response
 *         transform them back, at the smaller size, which decimates, and drop the margins
 *     interpolate to two samples a symbol, unless decimating has given that */
#include "rx/dsp/filter/channel_filter.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/complex_math.h"

struct fast_channel {
    const fft_bank *ffts;
    const interpolator *table;
    float complex *padded, *spectrum; /* At the input's rate. */
    float complex *bins, *filtered;   /* At the decimated rate: one FFT's worth, */
    float complex *joined;            /* and all of a job's. */
};

fast_channel *fast_channel_create(const fft_bank *ffts, const interpolator *table, size_t max_fft_size,
                                  size_t max_outputs)
{
    fast_channel *channel = malloc(sizeof *channel);
    if (!channel)
        return NULL;
    *channel = (fast_channel){
        .ffts = ffts,
        .table = table,
        .padded = fft_buffer(max_fft_size),
        .spectrum = fft_buffer(max_fft_size),
        .bins = fft_buffer(CHANNEL_BINS),
        .filtered = fft_buffer(CHANNEL_BINS),
        .joined = fft_buffer(3 * max_outputs + CHANNEL_BINS),
    };
    if (channel->padded && channel->spectrum && channel->bins && channel->filtered && channel->joined)
        return channel;
    fast_channel_destroy(channel);
    return NULL;
}

void fast_channel_destroy(fast_channel *channel)
{
    if (!channel)
        return;
    free(channel->padded);
    free(channel->spectrum);
    free(channel->bins);
    free(channel->filtered);
    free(channel->joined);
    free(channel);
}

VECTORISED static void weigh_bins(const float complex *spectrum, const float complex *response,
                                  lane_complex turn, size_t n_bins, float complex *restrict bins)
{
    for (size_t i = 0; i < n_bins; i++)
        lane_set(bins, i, weigh_bin(lane_get(spectrum, i), lane_get(response, i), turn));
}

/* In runs, since both the spectrum and the bins wrap round. */
static void pick_bins(fast_channel *channel, const channel_tuning *tuning, float complex turn)
{
    const size_t half = CHANNEL_BINS / 2;
    for (size_t i = 0; i < CHANNEL_BINS;) {
        const size_t first = (channel_first_bin(tuning) + i) % tuning->fft_size;
        const size_t n_bins = MIN(tuning->fft_size - first, half - i % half);
        weigh_bins(channel->spectrum + first, tuning->response + i, lane_get(&turn, 0), n_bins,
                   channel->bins + (i + half) % CHANNEL_BINS);
        i += n_bins;
    }
}

static void transform_from(fast_channel *channel, const channel_tuning *tuning, const channel_job *job,
                           size_t first)
{
    const size_t n_left = channel_input_samples(tuning, job->n_out) - first;
    const float complex *in = job->in + first;
    if (n_left < tuning->fft_size) {
        memcpy(channel->padded, in, n_left * sizeof *in);
        memset(channel->padded + n_left, 0, (tuning->fft_size - n_left) * sizeof *in);
        in = channel->padded;
    }
    fft_forward(channel->ffts, tuning->fft_size, in, channel->spectrum);
}

static void filter_from(fast_channel *channel, const channel_tuning *tuning, const channel_job *job,
                        size_t first)
{
    pick_bins(channel, tuning,
              (float complex)phasor_of_cycles(-channel_mixer_cycles(tuning, job->mixer_index + first)));
    fft_inverse(channel->ffts, channel->bins, channel->filtered);
}

/* The interpolator needs a few samples more at each end. */
fast_channel_plan fast_channel_plan_job(const channel_tuning *tuning, const channel_job *job)
{
    const double decimation = (double)tuning->fft_size / CHANNEL_BINS;
    const size_t margin = tuning->margin_samples * CHANNEL_BINS / tuning->fft_size;
    fast_channel_plan plan = {
        .hop = CHANNEL_BINS - 2 * margin, .n_dropped = margin, .n_decimated = job->n_out};
    if (tuning->step == decimation)
        return plan;
    plan.is_resampled = true;
    plan.first = INTERPOLATOR_REACH + job->fraction / decimation;
    plan.step = tuning->step / decimation;
    plan.n_dropped -= INTERPOLATOR_REACH;
    plan.n_decimated = (size_t)(plan.first + plan.step * (double)(job->n_out - 1)) + INTERPOLATOR_REACH + 2;
    return plan;
}

void fast_channel_run_several(fast_channel *channel, const channel_tuning *tunings, size_t n_tunings,
                              const channel_job *job)
{
    const fast_channel_plan plan = fast_channel_plan_job(tunings, job);
    float complex *decimated = plan.is_resampled ? channel->joined : job->out;
    for (size_t done = 0; done < plan.n_decimated; done += plan.hop) {
        const size_t first = done * tunings->fft_size / CHANNEL_BINS;
        transform_from(channel, tunings, job, first);
        for (size_t i = 0; i < n_tunings; i++) {
            filter_from(channel, &tunings[i], job, first);
            memcpy(decimated + i * plan.n_decimated + done, channel->filtered + plan.n_dropped,
                   MIN(plan.hop, plan.n_decimated - done) * sizeof *decimated);
        }
    }
    for (size_t i = 0; plan.is_resampled && i < n_tunings; i++)
        resample(channel->table, decimated + i * plan.n_decimated, plan.first, plan.step, job->n_out,
                 job->out + i * job->n_out);
}

void fast_channel_run(fast_channel *channel, const channel_tuning *tuning, const channel_job *job)
{
    fast_channel_run_several(channel, tuning, 1, job);
}
