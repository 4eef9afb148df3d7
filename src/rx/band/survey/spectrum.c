#include "rx/band/survey/spectrum.h"

#include "base/cpu.h"
#include "rx/dsp/lane_math.h"

enum { ROUGHNESS_REACH_BLOCKS = 2, NEAR_BINS = 3, FAR_BINS = 4 };

static const float LEAST_LEVEL = 1e-6f; /* Of the greatest. What lies lower is some spur of that. */
static const float LEAST_POWER = 1e-30f;

void spectrum_lay_out(band_spectrum *spectrum, size_t n_bins, arena *memory)
{
    spectrum->n_bins = (long)n_bins;
    spectrum->levels = arena_floats(memory, n_bins);
    spectrum->below = arena_take(memory, n_bins + 1, sizeof *spectrum->below);
    spectrum->scatters = arena_floats(memory, n_bins / SCATTER_BLOCK_BINS);
    spectrum->roughness = arena_floats(memory, n_bins);
}

/* Returns the sum that has a level of 1. */
VECTORISED static float scale_to_levels(const float *sums, long n_bins, float *restrict levels)
{
    float unit = LEAST_POWER;
    for (long first = 0; first < n_bins; first += SCATTER_BLOCK_BINS) {
        float total = 0;
#pragma omp simd reduction(+ : total)
        for (long i = first; i < first + SCATTER_BLOCK_BINS; i++)
            total += sums[i];
        unit = MAX(unit, total / SCATTER_BLOCK_BINS);
    }
    const float scale = 1 / unit;
#pragma omp simd
    for (long i = 0; i < n_bins; i++)
        levels[i] = sums[i] * scale + LEAST_LEVEL;
    return unit;
}

/* Leaves for each block the mean log2 of the squared second differences, relative to the level. As a
 * geometric mean, it gives little weight to the few bins at an edge or a tone. */
VECTORISED static void measure_roughness(const float *levels, long n_bins, float least,
                                         float *restrict roughness)
{
#pragma omp simd
    for (long i = 1; i < n_bins - 1; i++) {
        const float sides = levels[i - 1] + levels[i + 1];
        const float bend = 3 * (sides - 2 * levels[i]) / (sides + levels[i]);
        roughness[i] = lane_log2(bend * bend + least);
    }
    roughness[0] = roughness[1];
    roughness[n_bins - 1] = roughness[n_bins - 2];
    for (long block = 0; block < n_bins / SCATTER_BLOCK_BINS; block++) {
        float total = 0;
#pragma omp simd reduction(+ : total)
        for (long i = 0; i < SCATTER_BLOCK_BINS; i++)
            total += roughness[block * SCATTER_BLOCK_BINS + i];
        roughness[block] = total / SCATTER_BLOCK_BINS;
    }
}

/* Noise scatters by 1 / n_spectra. But a carrier that repeats itself, with dummy frames or null packets, is a
 * comb of lines of random heights, which no averaging smooths. Its gaps must not pass for gaps between
 * carriers, so the scatter is measured too, and taken with a margin where it is clearly more. */
static void measure_scatters(band_spectrum *spectrum, size_t n_spectra)
{
    const float noise_roughness = 1.13f; /* The geometric mean that noise gives, over its variance. */
    const float tolerance = 1.7f, margin = 2.5f;
    const float expected = 1 / (float)n_spectra;
    const long n_blocks = spectrum->n_bins / SCATTER_BLOCK_BINS, reach = ROUGHNESS_REACH_BLOCKS;
    float *logs = spectrum->roughness, *excesses = logs + n_blocks, *totals = excesses + n_blocks;
    measure_roughness(spectrum->levels, spectrum->n_bins, 0.1f * expected, logs);
    for (long block = 0; block < n_blocks; block++) {
        float total = 0;
        for (long i = block - reach; i <= block + reach; i++)
            total += logs[i & (n_blocks - 1)];
        excesses[block] = exp2f(total / (float)(2 * reach + 1)) / noise_roughness - tolerance * expected;
        totals[block] = 0;
        for (long i = 0; i < SCATTER_BLOCK_BINS; i++)
            totals[block] += spectrum->levels[block * SCATTER_BLOCK_BINS + i];
    }
    for (long block = 0; block < n_blocks; block++) {
        float excess = 0;
        /* A comb's end has the scatter of its inside, but a weaker neighbour has not. */
        for (long i = block - reach; i <= block + reach; i++) {
            const long other = i & (n_blocks - 1);
            excess = MAX(excess, excesses[other] * MIN(totals[block] / totals[other], 1));
        }
        spectrum->scatters[block] = (float)HANN_CORRELATION_BINS * (expected + margin * excess);
    }
}

static float *level_at(const band_spectrum *spectrum, long bin)
{
    return &spectrum->levels[bin & (spectrum->n_bins - 1)];
}

static float higher_side(const band_spectrum *spectrum, long bin, long distance)
{
    return MAX(*level_at(spectrum, bin - distance), *level_at(spectrum, bin + distance));
}

/* Draws a line under a tone, as far out as it leaks: its power falls with the sixth power of distance. */
static void bridge_tone(band_spectrum *spectrum, long bin)
{
    const float peak = spectrum->levels[bin];
    long reach = NEAR_BINS;
    while (powf((float)(reach - 1), 6) * higher_side(spectrum, bin, reach) < 3 * peak)
        reach++;
    float left = 0, right = 0;
    for (long i = reach; i < reach + NEAR_BINS; i++) {
        left += *level_at(spectrum, bin - i) / NEAR_BINS;
        right += *level_at(spectrum, bin + i) / NEAR_BINS;
    }
    if (MAX(left, right) > 3 * MIN(left, right)) /* Another tone, or an edge. */
        left = right = MIN(left, right);
    for (long i = 1 - reach; i < reach; i++)
        *level_at(spectrum, bin + i) = left + (right - left) * (float)(i + reach) / (float)(2 * reach);
    /* The line is only as sure as its ends. */
    spectrum->scatters[bin / SCATTER_BLOCK_BINS] *= (float)(reach * reach) / (NEAR_BINS * NEAR_BINS);
}

/* The narrowest carrier is still near its top at NEAR_BINS from its middle, and at half of it at FAR_BINS. */
static void remove_tones(band_spectrum *spectrum)
{
    const float comb_deviation = 0.7f; /* Beyond this the lines are the carrier. */
    const float least_far_ratio = 4;
    for (long first = 0; first < spectrum->n_bins; first += SCATTER_BLOCK_BINS) {
        const float deviation = sqrtf(spectrum->scatters[first / SCATTER_BLOCK_BINS]);
        const float least_ratio = MAX(1.5f, 1 + 4 * deviation);
        if (deviation > comb_deviation)
            continue;
        for (long bin = first; bin < first + SCATTER_BLOCK_BINS; bin++) {
            const float level = spectrum->levels[bin];
            if ((level > least_ratio * higher_side(spectrum, bin, NEAR_BINS) ||
                 level > least_far_ratio * higher_side(spectrum, bin, FAR_BINS)) &&
                level >= higher_side(spectrum, bin, 1))
                bridge_tone(spectrum, bin);
        }
    }
}

void spectrum_prepare(band_spectrum *spectrum, const float *sums, size_t n_spectra)
{
    spectrum->unit = scale_to_levels(sums, spectrum->n_bins, spectrum->levels) / (double)n_spectra;
    measure_scatters(spectrum, n_spectra);
    remove_tones(spectrum);
    double total = spectrum->below[0] = 0;
    for (long i = 0; i < spectrum->n_bins; i++)
        spectrum->below[i + 1] = total += spectrum->levels[i];
    const long band_bins = spectrum->n_bins / GAIN_BANDS;
    spectrum->quietest = INFINITY;
    for (long first = 0; first < spectrum->n_bins; first += band_bins)
        spectrum->quietest = fmin(spectrum->quietest, spectrum_level(spectrum, first, first + band_bins));
}

static double integral_to(const band_spectrum *spectrum, double place)
{
    const long whole = (long)floor(place), bin = whole & (spectrum->n_bins - 1);
    const long n_turns = whole >> __builtin_ctzl((size_t)spectrum->n_bins);
    return (double)n_turns * spectrum->below[spectrum->n_bins] + spectrum->below[bin] +
           (place - (double)whole) * spectrum->levels[bin];
}

double spectrum_level(const band_spectrum *spectrum, double from, double to)
{
    return (integral_to(spectrum, to) - integral_to(spectrum, from)) / (to - from);
}

double spectrum_scatter(const band_spectrum *spectrum, double from, double to)
{
    const long first = (long)floor(MIN(from, to) / SCATTER_BLOCK_BINS);
    const long last = (long)floor(MAX(from, to) / SCATTER_BLOCK_BINS);
    double total = 0;
    for (long block = first; block <= last; block++)
        total += spectrum->scatters[block & (spectrum->n_bins / SCATTER_BLOCK_BINS - 1)];
    return total / (double)(last - first + 1);
}

double spectrum_variance(const band_spectrum *spectrum, double from, double to)
{
    return variance_of_run((float)spectrum_scatter(spectrum, from, to), (float)fabs(to - from));
}
