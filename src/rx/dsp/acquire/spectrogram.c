#include "rx/dsp/acquire/spectrogram.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/carrier_curve.h"
#include "rx/dsp/complex_math.h"

enum {
    BATCH_SAMPLES = 4 * SPECTROGRAM_MAX_BINS,
    BLANKING_ROUNDS = 4,
    MOST_IMPULSE_SAMPLES = 32, /* In one window. More are a short burst of the signal. */
};

static const float LOUDEST = 4; /* In power. */
/* Of the mean power of a windowed sample. In the window's middle, that is 6 deviations of noise. */
static const float IMPULSE_CREST = 48;

struct spectrogram {
    const fft_bank *ffts;
    sample_correction correction;
    sample_view view;
    const float complex *pivot;
    double drift;
    size_t n_bins;
    ptrdiff_t next, batch_first, batch_end; /* Places in the view. */
    float complex *batch, *windowed, *bins;
    float window[2 * SPECTROGRAM_MAX_BINS]; /* Each value twice, for I and Q. */
};

spectrogram *spectrogram_create(const fft_bank *ffts)
{
    spectrogram *spectra = calloc(1, sizeof *spectra);
    if (!spectra)
        return NULL;
    spectra->ffts = ffts;
    spectra->batch = fft_buffer(BATCH_SAMPLES);
    spectra->windowed = fft_buffer(SPECTROGRAM_MAX_BINS);
    spectra->bins = fft_buffer(SPECTROGRAM_MAX_BINS);
    if (spectra->batch && spectra->windowed && spectra->bins)
        return spectra;
    spectrogram_destroy(spectra);
    return NULL;
}

void spectrogram_destroy(spectrogram *spectra)
{
    if (!spectra)
        return;
    free(spectra->batch);
    free(spectra->windowed);
    free(spectra->bins);
    free(spectra);
}

double spectrogram_overlap_gain(size_t n_bins)
{
    return 2 * sqrt(2 / (3.0 * (double)n_bins));
}

static void make_window(spectrogram *spectra, size_t n_bins)
{
    const double scale = spectrogram_overlap_gain(n_bins) / 2;
    const double complex step = phasor_of_cycles(1 / (double)n_bins);
    double complex turn = 1;
    for (size_t i = 0; i < n_bins; i++, turn *= step)
        spectra->window[2 * i] = spectra->window[2 * i + 1] = (float)(scale * (1 - creal(turn)));
    spectra->n_bins = n_bins;
}

void spectrogram_follow(spectrogram *spectra, const float complex *pivot, double drift)
{
    spectra->pivot = pivot;
    spectra->drift = drift;
}

size_t spectrogram_start(spectrogram *spectra, const sample_correction *correction, sample_view view,
                         size_t n_bins)
{
    const size_t n_spectra = 2 * view.n_samples / n_bins + 1;
    if (n_bins != spectra->n_bins)
        make_window(spectra, n_bins);
    spectra->correction = *correction;
    spectra->view = view;
    /* The first window is centred on the first sample, so that the ends count as much as the middle. */
    spectra->next = spectra->batch_end = -(ptrdiff_t)n_bins / 2;
    return n_spectra;
}

void spectrogram_skip(spectrogram *spectra)
{
    spectra->next += (ptrdiff_t)spectra->n_bins / 2;
}

typedef struct {
    float power;    /* Under the window. */
    float greatest; /* The energy of a sample, to within a factor of 2. */
} window_level;

VECTORISED static window_level apply_window(const float *window, const float *in, size_t n_floats,
                                            float *restrict out)
{
    float power = 0, greatest = 0;
#pragma omp simd reduction(+ : power) reduction(max : greatest)
    for (size_t i = 0; i < n_floats; i++) {
        out[i] = window[i] * in[i];
        power += out[i] * out[i];
        greatest = lane_max(greatest, out[i] * out[i]);
    }
    return (window_level){power, greatest};
}

static size_t count_above(const float complex *samples, size_t n_samples, float energy)
{
    size_t count = 0;
    for (size_t i = 0; i < n_samples; i++)
        count += energy_of_sample(samples[i]) > energy;
    return count;
}

/* An impulse is alike in all bands, so a few of them would show a symbol clock at any rate. Each round
 * uncovers smaller ones. Returns the power that is left. */
static float blank_impulses(float complex *windowed, size_t n_bins, window_level level)
{
    for (int round = 0; round < BLANKING_ROUNDS; round++) {
        const float most = IMPULSE_CREST * level.power / (float)n_bins;
        if (!(level.greatest > most) || count_above(windowed, n_bins, most) > MOST_IMPULSE_SAMPLES)
            break;
        level = (window_level){0};
        for (size_t i = 0; i < n_bins; i++) {
            windowed[i] = energy_of_sample(windowed[i]) > most ? 0 : windowed[i];
            level.power += energy_of_sample(windowed[i]);
            level.greatest = lane_max(level.greatest, energy_of_sample(windowed[i]));
        }
    }
    return level.power;
}

const float complex *spectrogram_next(spectrogram *spectra)
{
    const size_t n_bins = spectra->n_bins;
    if (spectra->next + (ptrdiff_t)n_bins > spectra->batch_end) {
        spectra->batch_first = spectra->next;
        spectra->batch_end =
            MIN(spectra->next + BATCH_SAMPLES, (ptrdiff_t)(spectra->view.n_samples + n_bins));
        correct_samples(&spectra->correction, spectra->view, spectra->batch_first,
                        spectra->batch_end - spectra->batch_first, spectra->batch, NULL);
        if (spectra->drift != 0)
            remove_curve(spectra->batch, (size_t)(spectra->batch_end - spectra->batch_first),
                         (double)(spectra->view.samples - spectra->pivot + spectra->batch_first), 1,
                         (carrier_curve){.drift = spectra->drift});
    }
    const float *in = (const float *)(spectra->batch + (spectra->next - spectra->batch_first));
    const window_level level = apply_window(spectra->window, in, 2 * n_bins, (float *)spectra->windowed);
    const float power = blank_impulses(spectra->windowed, n_bins, level);
    for (size_t i = 0; power > LOUDEST && i < n_bins; i++)
        spectra->windowed[i] *= sqrtf(LOUDEST / power);
    fft_forward(spectra->ffts, n_bins, spectra->windowed, spectra->bins);
    spectrogram_skip(spectra);
    return spectra->bins;
}
