/* Takes the noise out of a channel estimate, by fitting it with as few paths as explain it.
 *
 * The method is orthogonal least squares (greedy, as matching pursuit is) over a grid of delays that holds
 * the strongest path exactly. It needs no noise level: it stops when no path stands out from what is left. */
#pragma once

#include <stdbool.h>

#include "rx/dsp/fft_bank.h"
#include "rx/wifi/format/tones.h"

enum { PATH_FIT_OVERSAMPLING = 2, PATH_FIT_MAX_PATHS = 96 }; /* The FFT bank must hold oversampled sizes. */

/* The tones with lowest <= |k| <= highest that are a multiple of `step`. */
typedef struct {
    size_t n_fft;
    int lowest, highest, step;
} tone_span;

/* In samples. A path that comes later than the FFT's window starts has a positive delay. */
typedef struct {
    float earliest, latest;
} delay_range;

typedef struct {
    size_t n_paths; /* At least 1. */
    float delay[PATH_FIT_MAX_PATHS];
    float power[PATH_FIT_MAX_PATHS]; /* What each adds to those before it, in a tone's mean power. */
    float misfit;                    /* The variance of a tone's noise, if all that is left is noise. */
    float share;                     /* How much of that variance is left in the fit. */
} path_profile;

typedef struct path_fitter path_fitter; /* Work space for one thread. */

path_fitter *path_fitter_create(const fft_bank *ffts); /* NULL means out of memory. */
void path_fitter_destroy(path_fitter *self);           /* Accepts NULL. */

/* `measured` and `fitted` point to tone 0, and may be the same. The span's tones are read, which must be free
 * of wifi_rotation. Every tone up to its highest is written. The range may span 500 samples. */
void path_fit(path_fitter *self, const tone_span *span, delay_range range, const float complex *measured,
              float complex *fitted, path_profile *profile);
