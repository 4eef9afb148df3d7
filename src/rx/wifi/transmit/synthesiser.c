#include "rx/wifi/transmit/synthesiser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "rx/dsp/fft_bank.h"
#include "rx/transmitter.h"

enum { MAX_FADE = 2 * WIFI_WINDOW_REACH * TRANSMITTER_OVERSAMPLING << WIFI_80_MHZ };

struct wifi_synthesiser {
    size_t scale; /* Samples for each one at 20 MS/s. */
    size_t n_fade;
    float fade_in[MAX_FADE]; /* A raised cosine. */
    fft_bank *ffts;
    float complex *bins, *period;

    int centre_tone;
    float complex *samples;
    size_t n_whole; /* The last stretch's fading end follows them. */
};

qcrx_status wifi_synthesiser_create(wifi_synthesiser **out, wifi_width channel)
{
    wifi_synthesiser *self = *out = calloc(1, sizeof *self);
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    self->scale = (size_t)TRANSMITTER_OVERSAMPLING * wifi_n_subchannels(channel);
    self->n_fade = self->scale * 2 * WIFI_WINDOW_REACH;
    for (size_t i = 0; i < self->n_fade; i++)
        self->fade_in[i] = (float)(0.5 - 0.5 * cos(M_PI * (double)i / (double)self->n_fade));
    self->ffts = fft_bank_create(WIFI_HE_FFT * self->scale);
    self->bins = fft_buffer(WIFI_HE_FFT * self->scale);
    self->period = fft_buffer(WIFI_HE_FFT * self->scale);
    if (self->ffts && self->bins && self->period)
        return QCRX_OK;
    wifi_synthesiser_destroy(self);
    *out = NULL;
    return FAIL_OUT_OF_MEMORY();
}

void wifi_synthesiser_destroy(wifi_synthesiser *self)
{
    if (!self)
        return;
    fft_bank_destroy(self->ffts);
    free(self->bins);
    free(self->period);
    free(self);
}

void wifi_synthesiser_begin(wifi_synthesiser *self, int centre_tone, float complex *samples)
{
    self->centre_tone = centre_tone;
    self->samples = samples;
    self->n_whole = 0;
    memset(samples, 0, self->n_fade * sizeof *samples);
}

/* A forward FFT of the mirrored spectrum is the inverse one. The frame's centre turns a whole number of times
 * in every guard interval, so moving the tones is the same as mixing the samples. */
static void make_period(wifi_synthesiser *self, const wifi_stretch *stretch, size_t n_fft)
{
    const int centre = self->centre_tone * (int)(stretch->period / WIFI_FFT);
    memset(self->bins, 0, n_fft * sizeof *self->bins);
    for (int k = -stretch->highest; k <= stretch->highest; k++)
        self->bins[(size_t) - (k + centre) & (n_fft - 1)] = stretch->tones[k];
    fft_forward(self->ffts, n_fft, self->bins, self->period);
}

void wifi_synthesise(wifi_synthesiser *self, const wifi_stretch *stretch)
{
    const size_t n_fft = stretch->period * self->scale, mask = n_fft - 1;
    make_period(self, stretch, n_fft);
    const size_t n_samples = (stretch->guard + stretch->length) * self->scale;
    const size_t first = n_fft - (stretch->guard + WIFI_WINDOW_REACH) * self->scale;
    float complex *out = self->samples + self->n_whole;
    for (size_t i = 0; i < self->n_fade; i++) {
        out[i] += self->fade_in[i] * self->period[(first + i) & mask];
        out[n_samples + i] = (1 - self->fade_in[i]) * self->period[(first + n_samples + i) & mask];
    }
    for (size_t i = self->n_fade; i < n_samples; i++)
        out[i] = self->period[(first + i) & mask];
    self->n_whole += n_samples;
}

size_t wifi_synthesiser_count(const wifi_synthesiser *self)
{
    return self->n_whole + self->n_fade;
}
