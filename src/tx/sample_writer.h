/* Where a stage of the transmitter puts its samples. */
#pragma once

#include <complex.h>
#include <stddef.h>

#include "qcrx/status.h"

typedef struct {
    qcrx_status (*write)(void *context, const float complex *samples, size_t n_samples);
    void *context;
} sample_writer;

void copy_or_silence(float complex *out, const float complex *samples,
                     size_t n_samples); /* Zeros for NULL. */

/* A writer that keeps everything, and takes NULL as silence: start from zeros, and free `samples`. */
typedef struct {
    float complex *samples;
    size_t n_samples, capacity;
} sample_buffer;

sample_writer sample_buffer_writer(sample_buffer *buffer);
