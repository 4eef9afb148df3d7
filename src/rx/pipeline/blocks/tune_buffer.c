#include "rx/pipeline/blocks/tune_buffer.h"

#include <stdlib.h>

#include "base/arith.h"

struct tune_buffer {
    const sample_ring *ring;
    size_t capacity;
    uint64_t first, end; /* Of the samples held. */
    bool has_invalid;
    float complex *samples;
};

/* With half as much room again, a span that slides converts no sample more than three times. */
tune_buffer *tune_buffer_create(const sample_ring *ring, size_t max_samples)
{
    tune_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return NULL;
    buffer->ring = ring;
    buffer->capacity = max_samples + max_samples / 2 + 1;
    buffer->samples = malloc(buffer->capacity * sizeof *buffer->samples);
    if (buffer->samples)
        return buffer;
    free(buffer);
    return NULL;
}

void tune_buffer_destroy(tune_buffer *buffer)
{
    if (buffer)
        free(buffer->samples);
    free(buffer);
}

static size_t convert(tune_buffer *buffer, uint64_t first, size_t n_samples)
{
    return sample_ring_convert(buffer->ring, first, n_samples, buffer->samples + (first - buffer->first));
}

const float complex *tune_buffer_read(tune_buffer *buffer, uint64_t first, size_t n_samples)
{
    const uint64_t end = first + n_samples;
    if (n_samples == 0 || first >= buffer->end || end > buffer->first + buffer->capacity) {
        buffer->first = buffer->end = first;
        buffer->has_invalid = false;
    }
    if (end > buffer->end)
        buffer->has_invalid |= convert(buffer, buffer->end, end - buffer->end) > 0;
    buffer->end = MAX(buffer->end, end);
    return buffer->samples + (first - buffer->first);
}

size_t tune_buffer_count_invalid(tune_buffer *buffer, uint64_t first, size_t n_samples)
{
    return buffer->has_invalid ? convert(buffer, first, n_samples) : 0;
}
