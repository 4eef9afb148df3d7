#include "rx/dsp/acquire/change_watch.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/acquire/spectrogram.h"
#include "rx/dsp/complex_math.h"

enum {
    LEAST_BINS = 256,
    MAX_BINS = 2048,
    LEAST_TILE_BINS = 4,
    MAX_TILES = MAX_BINS / LEAST_TILE_BINS,
    STEP_SYMBOLS = 512, /* Of the narrowest carrier, at least. */
    LEAST_STEP_SAMPLES = 1 << 14,
    LEARNING_STEPS = 16, /* Then a tile's usual level is fixed, so that a slow rise shows too. */
};

/* In standard deviations. Chance raises an alarm about once in 10^7 steps of a tile. */
static const float ALLOWANCE = 1.5f, ALARM = 5;
static const double LEAST_DEVIATION = 0.02; /* Of a level's logarithm. A receiver's gain wanders so much. */
static const float CREST = 5; /* I and Q are clipped at so many times their rms, against impulses. */

typedef struct {
    float usual; /* The logarithm of its level. */
    float rise, fall;
    unsigned n_steps; /* That made `usual`. */
} tile;

struct change_watch {
    const fft_bank *ffts;
    size_t n_bins, tile_bins, sparseness, step_samples;
    long first_bin, n_side_tiles; /* The tiles lie to both sides of the frequency. */
    float clip;

    size_t n_samples, n_spectra; /* Of this step so far. */
    double energy;
    float complex *windowed, *bins;
    float window[2 * MAX_BINS]; /* Each value twice, for I and Q. */
    float powers[MAX_BINS];
    tile tiles[MAX_TILES];
};

change_watch *change_watch_create(const fft_bank *ffts, const watch_settings *settings)
{
    change_watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return NULL;
    const size_t n_bins =
        MIN(MAX(power_of_two_from(2 * LEAST_TILE_BINS / settings->least_rate), LEAST_BINS), MAX_BINS);
    watch->ffts = ffts;
    watch->n_bins = n_bins;
    watch->tile_bins = MAX((size_t)(settings->least_rate / 2 * (double)n_bins), LEAST_TILE_BINS);
    watch->sparseness = settings->sparseness;
    watch->step_samples = MAX(power_of_two_from(STEP_SYMBOLS / settings->least_rate), LEAST_STEP_SAMPLES);
    watch->n_side_tiles = MIN((long)ceil(settings->reach * (double)n_bins / (double)watch->tile_bins),
                              (long)(n_bins / 2 / watch->tile_bins));
    watch->first_bin =
        lround(settings->frequency * (double)n_bins) - watch->n_side_tiles * (long)watch->tile_bins;
    for (size_t i = 0; i < n_bins; i++)
        watch->window[2 * i] = watch->window[2 * i + 1] =
            (float)(1 - cos(2 * M_PI * (double)i / (double)n_bins));
    change_watch_forget(watch);
    watch->windowed = fft_buffer(n_bins);
    watch->bins = fft_buffer(n_bins);
    if (watch->windowed && watch->bins)
        return watch;
    change_watch_destroy(watch);
    return NULL;
}

void change_watch_destroy(change_watch *watch)
{
    if (!watch)
        return;
    free(watch->windowed);
    free(watch->bins);
    free(watch);
}

static void start_step(change_watch *watch)
{
    watch->n_samples = watch->n_spectra = 0;
    watch->energy = 0;
    memset(watch->powers, 0, watch->n_bins * sizeof *watch->powers);
}

void change_watch_forget(change_watch *watch)
{
    memset(watch->tiles, 0, sizeof watch->tiles);
    watch->clip = FLT_MAX;
    start_step(watch);
}

/* Returns the energy of the clipped values. */
VECTORISED static float clip_and_window(const float *in, const float *window, size_t n_floats, float clip,
                                        float *restrict out)
{
    float energy = 0;
#pragma omp simd reduction(+ : energy)
    for (size_t i = 0; i < n_floats; i++) {
        const float value = lane_max(lane_min(in[i], clip), -clip);
        energy += value * value;
        out[i] = window[i] * value;
    }
    return energy;
}

VECTORISED static void add_bin_energies(const float complex *bins, size_t n_bins, float *restrict powers)
{
    for (size_t i = 0; i < n_bins; i++)
        powers[i] += energy_of_sample(bins[i]);
}

/* The mean of the logarithms, which a tone moves little. Finite whatever the samples were. */
static float level_of(const change_watch *watch, long index)
{
    const long first = watch->first_bin + index * (long)watch->tile_bins;
    float sum = 0;
    for (long bin = first; bin < first + (long)watch->tile_bins; bin++)
        sum += logf(fmaxf(fminf(watch->powers[(size_t)bin & (watch->n_bins - 1)], FLT_MAX), FLT_MIN));
    return sum / (float)watch->tile_bins;
}

static bool has_changed(tile *self, float level, float deviation)
{
    if (self->n_steps > 0) {
        const float score = (level - self->usual) / (deviation * sqrtf(1 + 1 / (float)self->n_steps));
        self->rise = fmaxf(self->rise + score - ALLOWANCE, 0);
        self->fall = fmaxf(self->fall - score - ALLOWANCE, 0);
    }
    const bool is_alarm = fmaxf(self->rise, self->fall) > ALARM;
    if (is_alarm)
        *self = (tile){0};
    if (self->n_steps < LEARNING_STEPS)
        self->usual += (level - self->usual) / (float)++self->n_steps;
    return is_alarm;
}

static spectrum_change end_step(change_watch *watch)
{
    const double deviation =
        fmax(sqrt(HANN_CORRELATION / (double)(watch->n_spectra * watch->tile_bins)), LEAST_DEVIATION);
    spectrum_change change = CHANGE_NONE;
    for (long i = 0; i < 2 * watch->n_side_tiles; i++) {
        const bool touches = i == watch->n_side_tiles - 1 || i == watch->n_side_tiles;
        if (has_changed(&watch->tiles[i], level_of(watch, i), (float)deviation))
            change = MAX(change, touches ? CHANGE_HERE : CHANGE_ASIDE);
    }
    const float clip = CREST * (float)sqrt(watch->energy / (double)(2 * watch->n_spectra * watch->n_bins));
    watch->clip = isnormal(clip) ? clip : FLT_MAX;
    start_step(watch);
    return change;
}

spectrum_change change_watch_feed(change_watch *watch, sample_view view)
{
    const size_t n_bins = watch->n_bins, stride = MIN(watch->sparseness * n_bins, view.n_samples);
    for (size_t first = 0; first < view.n_samples; first += stride, watch->n_spectra++) {
        watch->energy += clip_and_window((const float *)(view.samples + first), watch->window, 2 * n_bins,
                                         watch->clip, (float *)watch->windowed);
        fft_forward(watch->ffts, n_bins, watch->windowed, watch->bins);
        add_bin_energies(watch->bins, n_bins, watch->powers);
    }
    watch->n_samples += view.n_samples;
    return watch->n_samples >= watch->step_samples ? end_step(watch) : CHANGE_NONE;
}
