/* Fits a raised cosine to one edge of a hump in a spectrum, and says whether something rounder fits as well.
 */
#pragma once

#include "rx/band/survey/spectrum.h"

typedef struct {
    double place;   /* At half power. */
    double rolloff; /* From 0.05 to 0.35. */
    double height;
    double ripple; /* What the fit leaves beyond noise, as an RMS share of the height. */
    /* By how much the fit's chi-squared is less than that of: */
    double over_flat;  /* no edge at all, */
    double over_round; /* a roll-off of 1, */
    double over_wave;  /* and a sinusoid. */
} edge_fit;

/* The edge lies near `place`, and the hump is `width` bins wide. The fit takes the bins from the hump's
 * middle out to `flank_end`. */
edge_fit fit_edge(const band_spectrum *spectrum, double place, double width, double flank_end);

/* The bins from the top of an edge to its foot, as Hann's window blurs it. */
static inline double edge_bins(double rolloff, double width)
{
    const double blur_bins = 2.7;
    return sqrt(rolloff * width * rolloff * width + blur_bins * blur_bins);
}
