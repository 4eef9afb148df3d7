#include "rx/band/subband.h"

#include <fftw3.h>
#include <liquid/liquid.h>
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/fft_bank.h"

/* A mixer on these bins turns a whole number of times in a hop, so hops join with no further turn. */
enum { MIXER_STEP_BINS = BAND_MARGIN_PARTS / 2 };

static const float KAISER_BETA = 5.5f;

struct subband {
    band_grid grid;
    subband_shape shape;
    fftwf_plan inverse;
    float gains[]; /* For I and Q of each bin, from the lowest. */
};

/* The next size for which FFTW is quick: 4, 5 or 6 times a power of two. */
static size_t quick_size(size_t least)
{
    const size_t eighth = power_of_two_from((double)least) / 8;
    return least <= 5 * eighth ? 5 * eighth : least <= 6 * eighth ? 6 * eighth : 8 * eighth;
}

void fill_taper(float taper[TAPER_BINS + 1], const band_grid *grid)
{
    float sum = 0;
    for (unsigned i = 0; i <= TAPER_BINS; i++)
        taper[i] = sum += liquid_kaiser(i, TAPER_BINS + 1, KAISER_BETA);
    for (unsigned i = 0; i <= TAPER_BINS; i++)
        taper[i] /= sum * (float)grid->n_bins;
}

static void fill_gains(subband *channel)
{
    float taper[TAPER_BINS + 1];
    fill_taper(taper, &channel->grid);
    for (int i = 0; i < 2 * channel->shape.n_bins; i++)
        channel->gains[i] = taper[taper_depth(channel->shape, (int)channel->grid.n_bins, i / 2)];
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
    const int mixer_bin = (int)lround(centre_hz / bin_hz(grid) / MIXER_STEP_BINS) * MIXER_STEP_BINS;
    *channel = (subband){.grid = *grid, .shape = {(int)n_bins, mixer_bin, mixer_bin}, .inverse = inverse};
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
    return channel->shape.n_bins * bin_hz(&channel->grid);
}

double subband_mixer_hz(const subband *channel)
{
    return channel->shape.mixer_bin * bin_hz(&channel->grid);
}

size_t subband_hop_outputs(const subband *channel)
{
    return (size_t)shape_hop_outputs(channel->shape);
}

subband_shape subband_shape_of(const subband *channel)
{
    return channel->shape;
}

void subband_follow(subband *channel, double centre_hz)
{
    const double from_mixer_hz =
        remainder(centre_hz - subband_mixer_hz(channel), channel->grid.sample_rate_hz);
    channel->shape.centre_bin =
        channel->shape.mixer_bin + (int)lround(from_mixer_hz / bin_hz(&channel->grid));
}

VECTORISED static void taper_bins(const float *bins, const float *gains, size_t count, float *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = bins[i] * gains[i];
}

const float complex *subband_cut(const subband *channel, const float complex *bins, float complex *work,
                                 float complex *out)
{
    const subband_shape shape = channel->shape;
    const int n_bins = shape.n_bins, n_band_bins = (int)channel->grid.n_bins;
    for (int done = 0, count; done < n_bins; done += count) {
        const int bin = shape.centre_bin - n_bins / 2 + done;
        const int from = wrapped_bin(bin, n_band_bins), to = wrapped_bin(bin - shape.mixer_bin, n_bins);
        count = MIN(n_bins - done, MIN(n_band_bins - from, n_bins - to));
        taper_bins((const float *)(bins + from), channel->gains + 2 * (size_t)done, 2 * (size_t)count,
                   (float *)(work + to));
    }
    fftwf_execute_dft(channel->inverse, work, out);
    return out + n_bins / BAND_MARGIN_PARTS;
}
