#include "tx/resampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "tx/orbit.h"

enum { CHUNK_OUTPUTS = 4096, CHUNK_INPUTS = 4096, HELD_INPUTS = CHUNK_INPUTS + 2 * RESAMPLER_MAX_HALF_SPAN };
enum { N_PHASES = 1024 }; /* Taking the nearest leaves an error below -60 dB. */

struct resampler {
    resampler_options options;
    sample_writer writer;

    uint64_t first_held;
    size_t n_held;
    float in_phase[HELD_INPUTS], quadrature[HELD_INPUTS];

    uint64_t next_output, end_output;
    float complex outputs[CHUNK_OUTPUTS];
    float taps[]; /* [N_PHASES + 1][2 * half_span] */
};

qcrx_status resampler_create(resampler **out, const resampler_options *options, sample_writer writer)
{
    const size_t half_span = options->half_span;
    resampler *self = *out = calloc(1, sizeof *self + (N_PHASES + 1) * 2 * half_span * sizeof *self->taps);
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    self->options = *options;
    self->writer = writer;
    self->end_output = options->n_outputs ? options->n_outputs : UINT64_MAX;
    float *tap = self->taps;
    for (size_t phase = 0; phase <= N_PHASES; phase++)
        for (size_t i = 0; i < 2 * half_span; i++)
            *tap++ = (float)options->kernel((double)phase / N_PHASES + (double)half_span - 1 - (double)i,
                                            options->shape);
    return QCRX_OK;
}

void resampler_destroy(resampler *self)
{
    free(self);
}

static inline double time_of_output(const resampler_options *o, uint64_t output)
{
    const double elapsed = (double)output / o->outputs_per_input;
    const double delay =
        o->orbit ? o->input_rate_hz * orbit_delay_s(o->orbit, elapsed / o->input_rate_hz) : 0;
    return o->first_time + (elapsed - delay);
}

/* `time`'s fraction of an input picks the nearest of N_PHASES sets of taps. */
static inline float value_at(const resampler *self, const float *held, double time)
{
    const uint64_t input = (uint64_t)time;
    const size_t half_span = self->options.half_span, n_taps = 2 * half_span;
    const size_t phase = (size_t)lrint((time - (double)input) * N_PHASES);
    const float *taps = self->taps + phase * n_taps,
                *inputs = held + (input + 1 - half_span - self->first_held);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < n_taps; i++)
        sum += taps[i] * inputs[i];
    return sum;
}

/* Makes the outputs that the held inputs settle, up to a chunk. Returns how many. */
VECTORISED static size_t make_outputs(resampler *self)
{
    const size_t n_wanted = MIN(CHUNK_OUTPUTS, self->end_output - self->next_output);
    const double end_time = (double)(self->first_held + self->n_held) - (double)self->options.half_span;
    const double lag = self->options.offset_quadrature ? 0.5 : 0;
    for (size_t i = 0; i < n_wanted; i++) {
        const double time = time_of_output(&self->options, self->next_output + i);
        if (time >= end_time)
            return i;
        self->outputs[i] =
            value_at(self, self->in_phase, time) + I * value_at(self, self->quadrature, time - lag);
    }
    return n_wanted;
}

static qcrx_status write_settled_outputs(resampler *self)
{
    for (size_t n_outputs; (n_outputs = make_outputs(self)) > 0; self->next_output += n_outputs)
        TRY(self->writer.write(self->writer.context, self->outputs, n_outputs));
    const size_t n_kept = MIN(self->n_held, 2 * self->options.half_span), n_spent = self->n_held - n_kept;
    memmove(self->in_phase, self->in_phase + n_spent, n_kept * sizeof(float));
    memmove(self->quadrature, self->quadrature + n_spent, n_kept * sizeof(float));
    self->first_held += n_spent;
    self->n_held = n_kept;
    return QCRX_OK;
}

qcrx_status resampler_write(void *context, const float complex *inputs, size_t n_inputs)
{
    resampler *self = context;
    for (size_t at = 0; at < n_inputs;) {
        for (; at < n_inputs && self->n_held < HELD_INPUTS; at++, self->n_held++) {
            self->in_phase[self->n_held] = inputs ? crealf(inputs[at]) : 0;
            self->quadrature[self->n_held] = inputs ? cimagf(inputs[at]) : 0;
        }
        TRY(write_settled_outputs(self));
    }
    return QCRX_OK;
}

bool resampler_has_stopped(const resampler *self)
{
    return self->next_output == self->end_output;
}
