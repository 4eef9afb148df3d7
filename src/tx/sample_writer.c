#include "tx/sample_writer.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

void copy_or_silence(float complex *out, const float complex *samples, size_t n_samples)
{
    if (samples)
        memcpy(out, samples, n_samples * sizeof *out);
    else
        memset(out, 0, n_samples * sizeof *out);
}

static qcrx_status append_samples(void *context, const float complex *samples, size_t n_samples)
{
    sample_buffer *buffer = context;
    const size_t n_total = buffer->n_samples + n_samples;
    if (n_total > buffer->capacity) {
        float complex *grown = realloc(buffer->samples, 2 * n_total * sizeof *grown);
        if (!grown)
            return FAIL_OUT_OF_MEMORY();
        buffer->samples = grown;
        buffer->capacity = 2 * n_total;
    }
    if (n_samples > 0)
        copy_or_silence(buffer->samples + buffer->n_samples, samples, n_samples);
    buffer->n_samples = n_total;
    return QCRX_OK;
}

sample_writer sample_buffer_writer(sample_buffer *buffer)
{
    return (sample_writer){append_samples, buffer};
}
