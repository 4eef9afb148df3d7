/* Where a stage of the transmitter puts its samples. */
#pragma once

#include <complex.h>
#include <stddef.h>

#include "qcrx/status.h"

typedef struct {
    qcrx_status (*write)(void *context, const float complex *samples, size_t n_samples);
    void *context;
} sample_writer;

/* A writer that keeps everything: start from zeros, and free `samples`. */
typedef struct {
    float complex *samples;
    size_t n_samples, capacity;
} sample_buffer;

sample_writer sample_buffer_writer(sample_buffer *buffer);
