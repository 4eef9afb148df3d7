/* An averaged power spectrum, made ready for finding carriers: without its tones, and with its scatter known.
 *
 * A place on it is counted in bins. Bin i covers the places from i to i + 1, and frequency -0.5 is the middle
 * of bin 0. The spectrum repeats, since a carrier may wrap round the band's edge. */
#pragma once

#include <math.h>

#include "base/arena.h"

enum {
    SCATTER_BLOCK_BINS = 16,
    GAIN_BANDS = 32, /* The quietest of these equal parts of the spectrum follows the receiver's gain. */
};

/* Under Hann's window the powers of neighbouring bins are correlated, by 4/9 and 1/36. So a mean of many
 * varies this much more than if they were not. */
#define HANN_CORRELATION_BINS (1 + 2 * (4.0 / 9 + 1.0 / 36))

typedef struct {
    long n_bins;
    double unit;     /* The power of one periodogram's bin that has a level of 1. */
    double quietest; /* Of the gain bands' levels. */
    float *levels;   /* Positive. */
    double *below;   /* The sum of the levels before each bin. */
    /* For each block of bins: the relative variance of a mean of many bins, times their number. */
    float *scatters;
    float *roughness; /* Work space. */
} band_spectrum;

void spectrum_lay_out(band_spectrum *spectrum, size_t n_bins, arena *memory);

/* Takes the sum of `n_spectra` periodograms, with frequency -0.5 first. */
void spectrum_prepare(band_spectrum *spectrum, const float *sums, size_t n_spectra);

/* The mean level between two places, in either order. */
double spectrum_level(const band_spectrum *spectrum, double from, double to);

/* The mean of `scatters` there, and the variance of that level over its square. */
double spectrum_scatter(const band_spectrum *spectrum, double from, double to);
double spectrum_variance(const band_spectrum *spectrum, double from, double to);

/* From a scatter. The ends of a short run have fewer neighbours to be correlated with. */
static inline float variance_of_run(float scatter, float n_bins)
{
    return scatter / (n_bins + 0.8f);
}

/* From -0.5 to 0.5. */
static inline double frequency_of_place(long n_bins, double place)
{
    return remainder((place - 0.5) / (double)n_bins - 0.5, 1);
}

/* The shortest way from one place to another. */
static inline double places_apart(long n_bins, double from, double to)
{
    return to - from - (double)n_bins * rint((to - from) / (double)n_bins);
}
