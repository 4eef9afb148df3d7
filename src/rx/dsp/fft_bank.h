/* FFTW plans for every power of two. They are estimated, never measured, so that each run rounds alike. */
#pragma once

#include <stddef.h>

#include "rx/dsp/lane_math.h"

enum { FFT_INVERSE_SIZE = 2048 }; /* The only one. */

typedef struct fft_bank fft_bank; /* Never changes, so threads may share it. */

/* Also makes FFTW's planner safe for threads, which liquid-dsp needs. NULL means out of memory. */
fft_bank *fft_bank_create(size_t max_size);
void fft_bank_destroy(fft_bank *bank); /* Accepts NULL. */

/* Unscaled. The arrays are apart, and lie an even number of values into fft_buffer()s. */
void fft_forward(const fft_bank *bank, size_t size, const complex_float *in, complex_float *out);
void fft_inverse(const fft_bank *bank, const complex_float *in, complex_float *out);

/* Aligned to a cache line, and not cleared. Release it with free(). NULL means out of memory. */
complex_float *fft_buffer(size_t n_values);

size_t power_of_two_from(double value); /* The least that is not below `value`. */
