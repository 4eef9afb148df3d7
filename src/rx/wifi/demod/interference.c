#include "rx/wifi/demod/interference.h"

#include "base/cpu.h"

static const float IMAGE_SNR = 6; /* An image that is measured less clearly is left alone. */

void interference_init(interference_canceller *self, const fft_bank *ffts, arena *memory, wifi_width widest)
{
    const size_t max_samples =
        (size_t)(WIFI_MAX_FRAME_SAMPLES + WIFI_DEMOD_MARGIN) * wifi_n_subchannels(widest);
    tone_canceller_init(&self->tones, ffts, memory, max_samples);
    self->tones.least_colour = 1; /* Beside the empty edges of the band, the outer tones would stand out. */
    self->samples = arena_take(memory, max_samples, sizeof *self->samples);
}

VECTORISED static void copy_levelled(float complex *out, const float complex *in, size_t count, float gain)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        lane_set(out, i, lane_scaled(lane_get(in, i), gain));
}

/* QAM is circular: the mean of its square is 0. Adding b conj(x) to x makes that 2 b times its power. */
VECTORISED static bool cancel_image(float complex *samples, size_t data_start, size_t count)
{
    float square_re = 0, square_im = 0, power = FLT_MIN;
#pragma omp simd reduction(+ : square_re, square_im, power)
    for (size_t i = data_start; i < count; i++) {
        const lane_complex sample = lane_get(samples, i), square = lane_times(sample, sample);
        square_re += square.re, square_im += square.im, power += lane_power(sample);
    }
    const lane_complex image = {square_re / (2 * power), square_im / (2 * power)};
    const float variance =
        0.75f / (float)(count - data_start); /* Guard intervals and empty tones add half. */
    if (!(lane_power(image) > IMAGE_SNR * variance))
        return false;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const lane_complex sample = lane_get(samples, i);
        lane_set(samples, i, lane_minus(sample, lane_times(image, lane_conjugate(sample))));
    }
    return true;
}

const float complex *interference_cancel(interference_canceller *self, const wifi_demod_input *input,
                                         float gain)
{
    const wifi_ppdu *ppdu = input->ppdu;
    const size_t unit = wifi_n_subchannels(ppdu->width), count = ppdu->n_samples * unit;
    copy_levelled(self->samples, input->samples, count + WIFI_DEMOD_MARGIN * unit, gain);
    tones_cancel_plain(&self->tones, self->samples, count);
    const bool has_tones = self->tones.count > 0;
    if (has_tones) /* Strong ones hide weak ones, and their own last part. */
        tones_cancel_plain(&self->tones, self->samples, count);
    const bool has_image =
        ppdu->bits_per_tone > 2 && cancel_image(self->samples, ppdu->data_start * unit, count);
    return has_tones || has_image ? self->samples : NULL;
}
