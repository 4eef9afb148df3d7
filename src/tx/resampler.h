/* A polyphase filter bank, read at the times of another clock. It shapes symbols into pulses, and changes
 * the rate of samples. Times count inputs, from the first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tx/channel_steps.h"
#include "tx/sample_writer.h"

enum { RESAMPLER_MAX_HALF_SPAN = 128 };

typedef struct {
    double (*kernel)(double time, double shape); /* The impulse response. */
    double shape;
    size_t half_span;       /* Inputs that the kernel reaches on each side. */
    bool offset_quadrature; /* Q is half an input late. */

    double first_time; /* Of the first output; at least half_span. */
    double outputs_per_input;
    uint64_t n_outputs; /* Stop after this many. 0: never. */
    const channel_step
        *orbit;           /* Optional: its delay is taken off each time. It must outlive the resampler. */
    double input_rate_hz; /* For the orbit. */
} resampler_options;

typedef struct resampler resampler;

qcrx_status resampler_create(resampler **out, const resampler_options *options, sample_writer writer);
void resampler_destroy(resampler *self); /* Accepts NULL. */

/* A sample_writer's `write`. It passes on the outputs that no later input can change. NULL is silence. */
qcrx_status resampler_write(void *context, const float complex *inputs, size_t n_inputs);
bool resampler_has_stopped(const resampler *self);
