/* The shape of a symbol clock's line across the roll-off bands, which gives the roll-off and the centre.
 *
 * On a flat channel it is one arch of a cosine. Any other multiplies that by its response in the upper band
 * and the conjugate of that in the lower. For a few echoes, this is a sum of a few complex sinusoids. An
 * amplifier's products add a broad pedestal. */
#pragma once

#include <complex.h>
#include <stdbool.h>

#include "rx/dsp/fft_bank.h"

enum { MAX_HALF_BAND = 160, MAX_BAND = 2 * MAX_HALF_BAND + 1 }; /* Bins. */

/* Each array has a value for every bin from -reach to reach, with bin 0 at MAX_HALF_BAND. */
typedef struct {
    long reach;
    double rate_bins;                 /* The symbol rate. */
    float complex strength[MAX_BAND]; /* The line's mean, turned so that the line as a whole is real. */
    float chance_power[MAX_BAND];     /* What unrelated bands would leave. */
    float gain[MAX_BAND];             /* By which loud bins were turned down. */
} line_profile;

typedef struct {
    double rolloff;             /* 0 if the line is so narrow that it must be two tones. */
    double centre;              /* A bin of the profile. */
    double arch_centre, height; /* Of the plain arch that is most like it. */
    double excess;              /* How many times stronger than in noise the lines of chance are here. */
    bool is_rippled;
} line_shape;

/* Writes an arch of a cosine that is `width` bins wide, and returns how far it reaches from its middle. */
long make_arch(float arch[MAX_BAND], double width, long max_reach);

line_shape fit_line_shape(const fft_bank *ffts, const line_profile *profile, const double *rolloffs,
                          size_t n_rolloffs);
