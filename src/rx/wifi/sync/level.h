/* The DC offset of a block of bursts, and a gain that keeps later products within a float's range. */
#pragma once

#include <complex.h>
#include <stddef.h>

typedef struct {
    float gain;       /* A power of two. */
    float complex dc; /* After the gain. */
} input_level;

/* Stretches of `cell_samples` are weighed by their inverse variance, so the pauses between frames count most.
 */
input_level measure_input_level(const float complex *samples, size_t n_samples, size_t cell_samples);

/* `out` may be `in`. */
void apply_input_level(input_level level, const float complex *in, size_t n_samples, float complex *out);
