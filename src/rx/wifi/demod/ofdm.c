#include "rx/wifi/demod/ofdm.h"

VECTORISED static void fill_mixer(float complex *mixer, int count, float cycles_per_sample)
{
#pragma omp simd
    for (int i = 0; i < count; i++)
        lane_set(mixer, (size_t)i, lane_phasor(-cycles_per_sample * (float)i));
}

void ofdm_tune(ofdm_transform *self, const fft_bank *ffts, size_t max_fft, double cycles_per_sample)
{
    self->ffts = ffts;
    self->gain = 1;
    self->clock_error = 0;
    self->cycles_per_sample = cycles_per_sample;
    fill_mixer(self->mixer, (int)max_fft, (float)cycles_per_sample);
}

VECTORISED static void mix_window(ofdm_transform *self, const float complex *samples, size_t n_fft,
                                  double first_cycles)
{
    const lane_complex start =
        lane_scaled(lane_phasor((float)(rint(first_cycles) - first_cycles)), self->gain / (float)n_fft);
#pragma omp simd
    for (size_t i = 0; i < n_fft; i++)
        lane_set(self->window, i,
                 lane_times(lane_times(lane_get(samples, i), lane_get(self->mixer, i)), start));
}

/* Moves each sample of the window to its right time, along the slope that the bins give it. The forward FFT
 * of a conjugate is the conjugate of the inverse one. */
VECTORISED static void retime_window(ofdm_transform *self, int n_fft)
{
    const float radians = TWO_PI / (float)n_fft / (float)n_fft;
#pragma omp simd
    for (int i = 0; i < n_fft; i++) {
        const lane_complex factor = {0, radians * (float)(i < n_fft / 2 ? i : i - n_fft)};
        lane_set(self->bins, (size_t)i, lane_conjugate(lane_times(lane_get(self->bins, (size_t)i), factor)));
    }
    fft_forward(self->ffts, (size_t)n_fft, self->bins, self->slopes);
#pragma omp simd
    for (int i = 0; i < n_fft; i++) {
        const float delay = self->clock_error * ((float)i - (float)n_fft / 2);
        const lane_complex change = lane_scaled(lane_conjugate(lane_get(self->slopes, (size_t)i)), delay);
        lane_set(self->window, (size_t)i, lane_plus(lane_get(self->window, (size_t)i), change));
    }
}

const float complex *ofdm_bins(ofdm_transform *self, const float complex *samples, long first, size_t n_fft)
{
    mix_window(self, samples + first, n_fft, self->cycles_per_sample * (double)first);
    fft_forward(self->ffts, n_fft, self->window, self->bins);
    if (self->clock_error != 0) {
        retime_window(self, (int)n_fft);
        fft_forward(self->ffts, n_fft, self->window, self->bins);
    }
    return self->bins;
}
