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

static void fill_gains(subband *self)
{
    float taper[TAPER_BINS + 1];
    fill_taper(taper, &self->grid);
    for (int i = 0; i < 2 * self->shape.n_bins; i++)
        self->gains[i] = taper[taper_depth(self->shape, (int)self->grid.n_bins, i / 2)];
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
    subband *self = malloc(sizeof *self + 2 * n_bins * sizeof *self->gains);
    float complex *in = fft_buffer(n_bins), *out = fft_buffer(n_bins);
    fftwf_plan inverse =
        self && in && out ? fftwf_plan_dft_1d((int)n_bins, in, out, FFTW_BACKWARD, FFTW_ESTIMATE) : NULL;
    free(in);
    free(out);
    if (!inverse) {
        free(self);
        return NULL;
    }
    const int mixer_bin = (int)lround(centre_hz / bin_hz(grid) / MIXER_STEP_BINS) * MIXER_STEP_BINS;
    *self = (subband){.grid = *grid, .shape = {(int)n_bins, mixer_bin, mixer_bin}, .inverse = inverse};
    subband_follow(self, centre_hz);
    fill_gains(self);
    return self;
}

void subband_destroy(subband *self)
{
    if (self)
        fftwf_destroy_plan(self->inverse);
    free(self);
}

double subband_sample_rate_hz(const subband *self)
{
    return self->shape.n_bins * bin_hz(&self->grid);
}

double subband_mixer_hz(const subband *self)
{
    return self->shape.mixer_bin * bin_hz(&self->grid);
}

size_t subband_hop_outputs(const subband *self)
{
    /* Other threads ask, so this must not copy the centre, which subband_follow moves. */
    return (size_t)shape_hop_outputs((subband_shape){.n_bins = self->shape.n_bins});
}

subband_shape subband_shape_of(const subband *self)
{
    return self->shape;
}

void subband_follow(subband *self, double centre_hz)
{
    const double from_mixer_hz = remainder(centre_hz - subband_mixer_hz(self), self->grid.sample_rate_hz);
    self->shape.centre_bin = self->shape.mixer_bin + (int)lround(from_mixer_hz / bin_hz(&self->grid));
}

VECTORISED static void taper_bins(const float *bins, const float *gains, size_t count, float *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = bins[i] * gains[i];
}

const float complex *subband_cut(const subband *self, const float complex *bins, float complex *work,
                                 float complex *out)
{
    const subband_shape shape = self->shape;
    const int n_bins = shape.n_bins, n_band_bins = (int)self->grid.n_bins;
    for (int done = 0, count; done < n_bins; done += count) {
        const int bin = shape.centre_bin - n_bins / 2 + done;
        const int from = wrapped_bin(bin, n_band_bins), to = wrapped_bin(bin - shape.mixer_bin, n_bins);
        count = MIN(n_bins - done, MIN(n_band_bins - from, n_bins - to));
        taper_bins((const float *)(bins + from), self->gains + 2 * (size_t)done, 2 * (size_t)count,
                   (float *)(work + to));
    }
    fftwf_execute_dft(self->inverse, work, out);
    return out + n_bins / BAND_MARGIN_PARTS;
}
