#include "rx/dsp/filter/iq_correction.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/sort.h"
#include "rx/dsp/complex_math.h"

enum {
    LEVEL_PARTS = 64,
    WATCH_SYMBOLS = 1 << 15,
    STEADY_SYMBOLS = 1 << 18, /* DC counts as constant once it has stayed put for this long. */
};

static const double LARGEST_CIRCULARITY = 0.6; /* No radio is worse: such a signal is itself not round. */
static const double LEAST_IMAGE = 1e-5;        /* In power. Smaller ones cost nothing. */

size_t correction_reach(double samples_per_symbol)
{
    return (CORRECTION_REACH_CHUNKS + 1) * correction_chunk_samples(samples_per_symbol);
}

void limit_samples(const float complex *samples, size_t n_samples, float complex *out)
{
    for (size_t i = 0; i < 2 * n_samples; i++)
        ((float *)out)[i] = limited(((const float *)samples)[i]);
}

/* In doubles, as nothing is known of the level yet. */
VECTORISED static double variance_of(const float complex *samples, size_t n_samples)
{
    const float *in = (const float *)samples;
    const double first_i = in[0], first_q = in[1];
    double sum_i = 0, sum_q = 0, power = 0;
#pragma omp simd reduction(+ : sum_i, sum_q, power)
    for (size_t n = 0; n < n_samples; n++) {
        const double i = in[2 * n] - first_i, q = in[2 * n + 1] - first_q;
        sum_i += i;
        sum_q += q;
        power += i * i + q * q;
    }
    return (power - (sum_i * sum_i + sum_q * sum_q) / (double)n_samples) / (double)n_samples;
}

/* The level of the louder parts: neither silence nor a few spikes move it. */
static double typical_rms(sample_view view)
{
    double variances[LEVEL_PARTS];
    size_t n_parts = 0;
    const size_t part = divide_up(view.n_samples, LEVEL_PARTS);
    for (size_t first = 0; first < view.n_samples; first += part) {
        variances[n_parts] = variance_of(view.samples + first, MIN(part, view.n_samples - first));
        n_parts += variances[n_parts] > 0;
    }
    sort_doubles(variances, n_parts);
    return n_parts ? sqrt(variances[n_parts * 3 / 4]) : 0;
}

static bool dc_is_off(const sample_correction *correction, const sample_statistics *statistics)
{
    return correction->removes.dc && energy_of(statistics->dc) > CORRECTION_SIGNIFICANT *
                                                                     correction->samples_per_symbol *
                                                                     statistics->weight;
}

static void move_dc(sample_correction *correction, sample_statistics *statistics)
{
    correction->dc += (float complex)(statistics->dc / (statistics->weight * correction->gain));
    statistics->dc = 0;
}

/* Picks the image that makes the samples round again (Anttila, Valkama and Renfors, 2008). */
static bool update_image(sample_correction *correction, const sample_statistics *statistics)
{
    const double complex circularity = statistics->circularity / statistics->n_samples;
    if (!correction->removes.imbalance || cabs(circularity) > LARGEST_CIRCULARITY)
        return false;
    const double complex image = circularity / (1 + sqrt(1 - energy_of(circularity)));
    const double variance = correction->samples_per_symbol / (2 * statistics->n_samples);
    if (energy_of(image - correction->image) < MAX(CORRECTION_SIGNIFICANT * variance, LEAST_IMAGE))
        return false;
    correction->image = (float complex)image;
    return true;
}

double correction_fit(sample_correction *correction, sample_view view, double samples_per_symbol,
                      removable_faults removes)
{
    const double rms = typical_rms(view);
    *correction = (sample_correction){
        .removes = removes, .samples_per_symbol = samples_per_symbol, .gain = (float)(1 / rms)};
    if (!isnormal(correction->gain)) {
        correction->gain = 1;
        return 0;
    }
    sample_statistics statistics = {0};
    correct_samples(correction, view, 0, view.n_samples, NULL, &statistics);
    if (statistics.n_samples > 0)
        update_image(correction, &statistics);
    if (dc_is_off(correction, &statistics)) {
        move_dc(correction, &statistics);
        /* A step or a burst disturbs only the chunks within reach of it. */
        correction->dc_moves = correct_samples(correction, view, 0, view.n_samples, NULL, NULL) > 0.25f;
    }
    return rms;
}

static void merge_statistics(sample_statistics *recent, const sample_statistics *latest, double kept)
{
    recent->n_samples = kept * recent->n_samples + latest->n_samples;
    recent->weight = kept * recent->weight + latest->weight;
    recent->dc = kept * recent->dc + latest->dc;
    recent->circularity = kept * recent->circularity + latest->circularity;
}

static bool follow_dc(sample_correction *correction, correction_watch *watch, double n_symbols)
{
    watch->n_symbols_since_dc_moved += n_symbols;
    const bool was_steady = watch->n_symbols_since_dc_moved > STEADY_SYMBOLS;
    if (dc_is_off(correction, &watch->recent)) {
        move_dc(correction, &watch->recent);
        correction->dc_moves |= watch->dc_has_moved && !was_steady;
        watch->dc_has_moved = true;
        watch->n_symbols_since_dc_moved = 0;
        return true;
    }
    if (!correction->dc_moves || !was_steady)
        return false;
    correction->dc_moves = false;
    return true;
}

bool correction_follow(sample_correction *correction, correction_watch *watch,
                       const sample_statistics *latest)
{
    if (latest->n_samples == 0)
        return false;
    const double n_symbols = latest->n_samples / correction->samples_per_symbol;
    merge_statistics(&watch->recent, latest, exp(-n_symbols / WATCH_SYMBOLS));
    const bool dc_changed = follow_dc(correction, watch, n_symbols);
    const bool image_changed = !correction->holds_image && update_image(correction, &watch->recent);
    return dc_changed || image_changed;
}
