#include "station/spectrum.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "rx/dsp/fft_bank.h"

enum { LEAST_BAND_BINS = 1024, MAX_BINS = 8192 };

static const double BAND_BIN_HZ = 1500;
static const float FLOOR_DB = -160;

struct spectrum {
    sample_format format;
    size_t n_bins, n_segments;
    fft_bank *ffts;
    float complex *segment, *bins;
    float window[MAX_BINS], levels_db[MAX_BINS];
    double sums[MAX_BINS];
    size_t n_summed;
    bool has_levels;
    atomic_size_t n_captured; /* The capture is the input's to fill until it is full, then the reader's. */
    uint8_t capture[];
};

size_t spectrum_bins_for_band(double sample_rate_hz)
{
    return power_of_two_from(fmin(fmax(sample_rate_hz / BAND_BIN_HZ, LEAST_BAND_BINS), MAX_BINS));
}

spectrum *spectrum_create(sample_format format, size_t n_bins, size_t n_segments)
{
    spectrum *self = calloc(1, sizeof *self + n_segments * n_bins * sample_format_bytes(format));
    if (!self)
        return NULL;
    self->format = format;
    self->n_bins = n_bins;
    self->n_segments = n_segments;
    for (size_t i = 0; i < n_bins; i++) /* Hann, scaled so that a full-scale tone reads 0 dB. */
        self->window[i] = (float)((1 - cos(2 * M_PI * (double)i / (double)n_bins)) / (double)n_bins);
    self->ffts = fft_bank_create(n_bins);
    self->segment = fft_buffer(n_bins);
    self->bins = fft_buffer(n_bins);
    if (self->ffts && self->segment && self->bins)
        return self;
    spectrum_destroy(self);
    return NULL;
}

void spectrum_destroy(spectrum *self)
{
    if (!self)
        return;
    fft_bank_destroy(self->ffts);
    free(self->segment);
    free(self->bins);
    free(self);
}

size_t spectrum_bins(const spectrum *self)
{
    return self->n_bins;
}

size_t spectrum_offer(spectrum *self, const void *raw, size_t n_samples)
{
    const size_t n_captured = self->n_captured, sample_bytes = sample_format_bytes(self->format);
    const size_t n_taken = MIN(n_samples, self->n_segments * self->n_bins - n_captured);
    if (n_taken == 0)
        return 0;
    memcpy(self->capture + n_captured * sample_bytes, raw, n_taken * sample_bytes);
    self->n_captured = n_captured + n_taken;
    return n_taken;
}

/* One with samples that are not finite is left out. */
static void add_segment(spectrum *self, const uint8_t *raw)
{
    const size_t n_bins = self->n_bins;
    samples_to_cf32(self->segment, raw, n_bins, self->format);
    for (size_t i = 0; i < n_bins; i++)
        self->segment[i] *= self->window[i];
    fft_forward(self->ffts, n_bins, self->segment, self->bins);
    if (!isfinite(cabsf(self->bins[0])))
        return;
    for (size_t i = 0; i < n_bins; i++) {
        const double complex bin = self->bins[(i + n_bins / 2) & (n_bins - 1)];
        self->sums[i] += creal(bin * conj(bin));
    }
    self->n_summed++;
}

bool spectrum_absorb(spectrum *self)
{
    if (self->n_captured < self->n_segments * self->n_bins)
        return false;
    for (size_t i = 0; i < self->n_segments; i++)
        add_segment(self, self->capture + i * self->n_bins * sample_format_bytes(self->format));
    self->n_captured = 0;
    return true;
}

const float *spectrum_levels_db(spectrum *self)
{
    spectrum_absorb(self);
    if (self->n_summed > 0) {
        for (size_t i = 0; i < self->n_bins; i++)
            self->levels_db[i] = fmaxf((float)(10 * log10(self->sums[i] / (double)self->n_summed)), FLOOR_DB);
        memset(self->sums, 0, sizeof self->sums);
        self->n_summed = 0;
        self->has_levels = true;
    }
    return self->has_levels ? self->levels_db : NULL;
}
