/* The samples that tune reads, as floats. Its spans overlap, so those that are converted already are kept. */
#pragma once

#include "rx/pipeline/sample_ring.h"

typedef struct tune_buffer tune_buffer;

tune_buffer *tune_buffer_create(const sample_ring *ring, size_t max_samples); /* NULL means out of memory. */
void tune_buffer_destroy(tune_buffer *buffer);                                /* Accepts NULL. */

/* Valid until the next read, which starts no earlier. */
const float complex *tune_buffer_read(tune_buffer *buffer, uint64_t first, size_t n_samples);

/* How many of these were not finite. They lie within the last read. */
size_t tune_buffer_count_invalid(tune_buffer *buffer, uint64_t first, size_t n_samples);
