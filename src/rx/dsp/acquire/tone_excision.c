#include "rx/dsp/acquire/tone_excision.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/sort.h"
#include "rx/dsp/complex_math.h"

enum {
    LEAST_BINS = 1024,
    LEAST_WINDOWS = 8, /* End to end in a view. The copy's fades cost it about one. */
    MOST_SPECTRA = 32, /* Searched for tones, from the view's end. */
    MAIN_LOBE_BINS = 2,
    LEVEL_BINS = 12, /* To each side of the main lobe. */
    MOST_SKIRT_BINS = 32,
    MIRROR_BINS = 16,
};

/* Both over the level beside the tone. Noise and the ripple of an echo stay under the first. */
static const float LEAST_PEAK = 5, LEAST_SKIRT = 2;
static const float LEAST_POWER = 1e-6f; /* Of all. Less is a spur of the transmitter's or of rounding. */
static const double LEAST_FALSE_IMAGE = 2e-3; /* In amplitude. A smaller one costs nothing. */

struct tone_excision {
    const fft_bank *ffts;
    spectrogram *spectra;
    size_t n_bins;
    float complex *copy, *kept, *restored;
    float powers[SPECTROGRAM_MAX_BINS];
    bool is_tone[SPECTROGRAM_MAX_BINS];
};

tone_excision *tone_excision_create(const fft_bank *ffts, spectrogram *spectra, size_t max_samples)
{
    tone_excision *excision = calloc(1, sizeof *excision);
    if (!excision)
        return NULL;
    excision->ffts = ffts;
    excision->spectra = spectra;
    excision->copy = fft_buffer(max_samples);
    excision->kept = fft_buffer(SPECTROGRAM_MAX_BINS);
    excision->restored = fft_buffer(SPECTROGRAM_MAX_BINS);
    if (excision->copy && excision->kept && excision->restored)
        return excision;
    tone_excision_destroy(excision);
    return NULL;
}

void tone_excision_destroy(tone_excision *excision)
{
    if (!excision)
        return;
    free(excision->copy);
    free(excision->kept);
    free(excision->restored);
    free(excision);
}

/* Returns how many spectra lie wholly within the view, and makes the first of them the next. A tone that
 * begins or ends within a window would spread over all its bins. */
static size_t start_spectra(tone_excision *excision, const sample_correction *correction, sample_view view)
{
    spectrogram_start(excision->spectra, correction, view, excision->n_bins);
    spectrogram_skip(excision->spectra);
    return 2 * view.n_samples / excision->n_bins - 1;
}

static void measure_powers(tone_excision *excision, const sample_correction *correction, sample_view view)
{
    const size_t n_bins = excision->n_bins, n_samples = MIN(view.n_samples, MOST_SPECTRA * n_bins / 2);
    const size_t n_spectra = start_spectra(
        excision, correction, (sample_view){view.samples + (view.n_samples - n_samples), n_samples});
    const float scale = 1 / (float)(n_spectra * n_bins);
    memset(excision->powers, 0, n_bins * sizeof *excision->powers);
    for (size_t t = 0; t < n_spectra; t++) {
        const float complex *bins = spectrogram_next(excision->spectra);
        for (size_t k = 0; k < n_bins; k++)
            excision->powers[k] += scale * energy_of_sample(bins[k]);
    }
}

static size_t wrapped(const tone_excision *excision, long bin)
{
    return (size_t)bin & (excision->n_bins - 1);
}

static float power_at(const tone_excision *excision, long bin)
{
    return excision->powers[wrapped(excision, bin)];
}

/* A median, since other tones may lie near. `side` is 1 or -1. */
static float level_beside(const tone_excision *excision, long bin, long side)
{
    double powers[LEVEL_BINS];
    for (long i = 0; i < LEVEL_BINS; i++)
        powers[i] = power_at(excision, bin + side * (MAIN_LOBE_BINS + 1 + i));
    sort_doubles(powers, LEVEL_BINS);
    return (float)powers[LEVEL_BINS / 2];
}

/* The level round a tone that peaks in this bin, or 0 if none does. */
static float level_under_tone(const tone_excision *excision, long bin)
{
    const float power = power_at(excision, bin);
    const float nearby = MIN(power_at(excision, bin - LEVEL_BINS), power_at(excision, bin + LEVEL_BINS));
    if (power < LEAST_POWER || power < LEAST_PEAK / 2 * nearby || power < power_at(excision, bin - 1) ||
        power <= power_at(excision, bin + 1))
        return 0;
    const float level = fmaxf(level_beside(excision, bin, -1), level_beside(excision, bin, 1));
    return power > LEAST_PEAK * level ? level : 0;
}

/* Marks the tone's main lobe, and its skirts while they stand out. */
static excised_tone mark_tone(tone_excision *excision, long bin, float level)
{
    double power = power_at(excision, bin) - level;
    excision->is_tone[wrapped(excision, bin)] = true;
    for (long side = -1; side <= 1; side += 2)
        for (long i = 1; i <= MOST_SKIRT_BINS; i++) {
            const float here = power_at(excision, bin + side * i);
            if (i > MAIN_LOBE_BINS && here < LEAST_SKIRT * level)
                break;
            excision->is_tone[wrapped(excision, bin + side * i)] = true;
            power += fmaxf(here - level, 0);
        }
    return (excised_tone){(double)bin / (double)excision->n_bins, power};
}

static void find_tones(tone_excision *excision, tone_list *found)
{
    const long half = (long)excision->n_bins / 2;
    memset(excision->is_tone, 0, excision->n_bins * sizeof *excision->is_tone);
    for (long bin = -half; bin < half; bin++) {
        const float level = level_under_tone(excision, bin);
        if (level == 0)
            continue;
        if (found->n_tones == MAX_EXCISED_TONES) {
            found->n_tones = 0;
            return;
        }
        found->tones[found->n_tones++] = mark_tone(excision, bin, level);
    }
}

/* Overlap-add, since the windows add up to a constant. The copy has the input's own level and DC, so that
 * the same correction fits both. The inverse transform is the conjugate of the conjugate's transform. */
static sample_view copy_without_tones(tone_excision *excision, const sample_correction *correction,
                                      sample_view view)
{
    const size_t n_bins = excision->n_bins, hop = n_bins / 2;
    const size_t n_spectra = start_spectra(excision, correction, view), n_samples = (n_spectra + 1) * hop;
    const float scale = (float)(1 / (spectrogram_overlap_gain(n_bins) * (double)n_bins * correction->gain));
    for (size_t i = 0; i < n_samples; i++)
        excision->copy[i] = correction->dc;
    for (size_t t = 0; t < n_spectra; t++) {
        const float complex *bins = spectrogram_next(excision->spectra);
        for (size_t k = 0; k < n_bins; k++)
            excision->kept[k] = excision->is_tone[k] ? 0 : conjf(bins[k]);
        fft_forward(excision->ffts, n_bins, excision->kept, excision->restored);
        for (size_t i = 0; i < n_bins; i++)
            excision->copy[t * hop + i] += scale * conjf(excision->restored[i]);
    }
    return (sample_view){excision->copy, n_samples};
}

/* True if two tones mirror each other more than the image explains. One near DC is its own mirror. */
static bool has_mirrored_pair(const tone_excision *excision, const tone_list *found, float image)
{
    for (const excised_tone *a = found->tones; a < found->tones + found->n_tones; a++)
        for (const excised_tone *b = found->tones; b <= a; b++)
            if (fabs(remainder(a->frequency + b->frequency, 1)) < MIRROR_BINS / (double)excision->n_bins &&
                fabs(sqrt(a->power * b->power) - image * fmax(a->power, b->power)) > LEAST_FALSE_IMAGE)
                return true;
    return false;
}

sample_view excise_tones(tone_excision *excision, sample_view view, sample_correction *correction,
                         tone_list *found)
{
    found->n_tones = 0;
    excision->n_bins =
        MIN(power_of_two_from((double)(view.n_samples + 1) / (2 * LEAST_WINDOWS)), SPECTROGRAM_MAX_BINS);
    if (excision->n_bins < LEAST_BINS)
        return view;
    sample_correction unbalanced = *correction;
    unbalanced.image = 0;
    measure_powers(excision, &unbalanced, view);
    find_tones(excision, found);
    if (found->n_tones == 0)
        return view;

    const sample_view copy = copy_without_tones(excision, &unbalanced, view);
    sample_correction refitted;
    correction_fit(&refitted, copy, correction->samples_per_symbol, correction->removes);
    correction->image = refitted.image;
    /* The tones stay in the samples by which the image is followed later. */
    correction->holds_image = has_mirrored_pair(excision, found, cabsf(refitted.image));
    return copy;
}
