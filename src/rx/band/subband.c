#include "rx/band/subband.h"

#include <fftw3.h>
#include <liquid/liquid.h>
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/fft_bank.h"

enum {
    /* The taper is the running sum of a Kaiser window. With this width and shape, the impulse response ends
     * within the margin. */
    TAPER_BINS = 2 * BAND_MARGIN_PARTS,
    /* A mixer on these bins turns a whole number of times in a hop, so hops join with no further turn. */
    MIXER_STEP_BINS = BAND_MARGIN_PARTS / 2,
};

static const float KAISER_BETA = 5.5f;

struct subband {
    band_grid grid;
    size_t n_bins;
    long mixer_bin, centre_bin;
    fftwf_plan inverse;
    float gains[]; /* For I and Q of each bin, from the lowest. */
};

/* The next size for which FFTW is quick: 4, 5 or 6 times a power of two. */
static size_t quick_size(size_t least)
{
    const size_t eighth = power_of_two_from((double)least) / 8;
    return least <= 5 * eighth ? 5 * eighth : least <= 6 * eighth ? 6 * eighth : 8 * eighth;
}

static void fill_gains(subband *channel)
{
    float taper[TAPER_BINS + 1], sum = 0;
    for (unsigned i = 0; i <= TAPER_BINS; i++)
        taper[i] = sum += liquid_kaiser(i, TAPER_BINS + 1, KAISER_BETA);
    const bool is_whole_band = channel->n_bins == channel->grid.n_bins;
    for (size_t bin = 0; bin < channel->n_bins; bin++) {
        const size_t depth =
            is_whole_band ? TAPER_BINS : MIN(MIN(bin, channel->n_bins - 1 - bin), TAPER_BINS);
        channel->gains[2 * bin] = channel->gains[2 * bin + 1] =
            taper[depth] / sum / (float)channel->grid.n_bins;
    }
}

static double bin_hz(const band_grid *grid)
{
    return grid->sample_rate_hz / (double)grid->n_bins;
}

subband *subband_create(const band_grid *grid, double centre_hz, double flat_hz)
{
    const size_t n_flat = (size_t)ceil(fmin(flat_hz / bin_hz(grid), (double)grid->n_bins));
    const size_t n_bins =
        MIN(quick_size(MAX(n_flat + 2 * (size_t)TAPER_BINS, SUBBAND_LEAST_BINS)), grid->n_bins);
    subband *channel = malloc(sizeof *channel + 2 * n_bins * sizeof *channel->gains);
    float complex *in = fft_buffer(n_bins), *out = fft_buffer(n_bins);
    fftwf_plan inverse =
        channel && in && out ? fftwf_plan_dft_1d((int)n_bins, in, out, FFTW_BACKWARD, FFTW_ESTIMATE) : NULL;
    free(in);
    free(out);
    if (!inverse) {
        free(channel);
        return NULL;
    }
    const long mixer_bin = lround(centre_hz / bin_hz(grid) / MIXER_STEP_BINS) * MIXER_STEP_BINS;
    *channel = (subband){.grid = *grid, .n_bins = n_bins, .mixer_bin = mixer_bin, .inverse = inverse};
    subband_follow(channel, centre_hz);
    fill_gains(channel);
    return channel;
}

void subband_destroy(subband *channel)
{
    if (channel)
        fftwf_destroy_plan(channel->inverse);
    free(channel);
}

double subband_sample_rate_hz(const subband *channel)
{
    return (double)channel->n_bins * bin_hz(&channel->grid);
}

double subband_mixer_hz(const subband *channel)
{
    return (double)channel->mixer_bin * bin_hz(&channel->grid);
}

size_t subband_hop_outputs(const subband *channel)
{
    return channel->n_bins - 2 * (channel->n_bins / BAND_MARGIN_PARTS);
}

void subband_follow(subband *channel, double centre_hz)
{
    const double from_mixer_hz =
        remainder(centre_hz - subband_mixer_hz(channel), channel->grid.sample_rate_hz);
    channel->centre_bin = channel->mixer_bin + lround(from_mixer_hz / bin_hz(&channel->grid));
}

VECTORISED static void taper_bins(const float *bins, const float *gains, size_t count, float *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = bins[i] * gains[i];
}

static size_t wrapped(long bin, size_t n_bins)
{
    const long rest = bin % (long)n_bins;
    return (size_t)(rest < 0 ? rest + (long)n_bins : rest);
}

const float complex *subband_cut(const subband *channel, const float complex *bins, float complex *work,
                                 float complex *out)
{
    const size_t n_bins = channel->n_bins, n_band_bins = channel->grid.n_bins;
    for (size_t done = 0, count; done < n_bins; done += count) {
        const long bin = channel->centre_bin - (long)n_bins / 2 + (long)done;
        const size_t from = wrapped(bin, n_band_bins), to = wrapped(bin - channel->mixer_bin, n_bins);
        count = MIN(n_bins - done, MIN(n_band_bins - from, n_bins - to));
        taper_bins((const float *)(bins + from), channel->gains + 2 * done, 2 * count, (float *)(work + to));
    }
    fftwf_execute_dft(channel->inverse, work, out);
    return out + n_bins / BAND_MARGIN_PARTS;
}
