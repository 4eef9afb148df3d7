/* The FFT of one OFDM symbol, with the carrier offset taken out. */
#pragma once

#include "base/cpu.h"
#include "rx/dsp/fft_bank.h"
#include "rx/wifi/format/tones.h"

typedef struct {
    const fft_bank *ffts;
    double cycles_per_sample;
    float gain; /* On the bins. Tuning sets it to 1. */
    /* If not 0, the leakage between tones that such a clock causes is undone, for two more FFTs. It is how
     * much later each sample comes than it should. Tuning sets it to 0. */
    float clock_error;
    _Alignas(CACHE_LINE_BYTES) float complex mixer[WIFI_MAX_FFT];
    _Alignas(CACHE_LINE_BYTES) float complex window[WIFI_MAX_FFT];
    _Alignas(CACHE_LINE_BYTES) float complex bins[WIFI_MAX_FFT];
    _Alignas(CACHE_LINE_BYTES) float complex slopes[WIFI_MAX_FFT];
} ofdm_transform;

/* Prepares for FFTs of up to max_fft points, a multiple of 16. */
void ofdm_tune(ofdm_transform *self, const fft_bank *ffts, size_t max_fft, double cycles_per_sample);

/* Transforms n_fft samples from `first`, and returns the bins, which last until the next call. They are
 * divided by n_fft, and the carrier's phase counts from samples[0]. */
const float complex *ofdm_bins(ofdm_transform *self, const float complex *samples, long first, size_t n_fft);

static inline size_t ofdm_bin_of(int tone, size_t n_fft)
{
    return (size_t)tone & (n_fft - 1);
}
