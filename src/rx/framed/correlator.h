/* Correlates a signal with several templates by fast convolution, and keeps the best at each place.
 * It runs on liquid-dsp's fftfilt, or on a twin that shares one forward FFTW transform among them. */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct correlator correlator; /* Use from one thread at a time. */

/* `templates` lie end to end. Create and destroy on one thread. NULL means out of memory. */
correlator *correlator_create(const float complex *templates, size_t n_templates, size_t length, bool fast);
void correlator_destroy(correlator *self); /* Accepts NULL. */

/* power[p] becomes the greatest |sum of samples[p + i] * conj(template[i])|^2, and best[p] its template.
 * Reads n_places + length - 1 samples. */
void correlator_run(correlator *self, const float complex *samples, size_t n_places, float *power,
                    uint32_t *best);
