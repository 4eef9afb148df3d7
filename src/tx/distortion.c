#include "tx/distortion.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"

enum { BLOCK = STAGE_BLOCK_SAMPLES, MEASURED_SAMPLES = 65536 * DISTORTION_SAMPLES_PER_SYMBOL };
enum { TRIAL_SAMPLES = MEASURED_SAMPLES + (MAX_CHANNEL_STEPS + 1) * BLOCK }; /* Room for every latency. */

/* A turning echo's gain is for the mean over its phases, so while it is measured it turns this fast. */
static const double trial_turns_per_sample = 0.003;
/* Under this share of the power, what a step leaves is only rounding. */
static const double least_power_gain = 1e-9;

struct distortion {
    sample_writer writer;
    double sample_rate_hz, start_sample;
    const channel_step *steps[MAX_CHANNEL_STEPS];
    distortion_stage *stages[MAX_CHANNEL_STEPS];
    size_t n_stages;

    bool has_gains;
    uint64_t n_taken, n_made; /* The second counts the latency too. */
    size_t n_held;
    float complex held[MEASURED_SAMPLES], trial[TRIAL_SAMPLES];
};

bool steps_distort(const channel_steps *steps)
{
    for (size_t i = 0; i < steps->n_steps; i++)
        if (step_distorts(&steps->step[i]))
            return true;
    return false;
}

double distortion_spread_symbols(const channel_steps *steps)
{
    const double group_delay_reach = 4; /* The parabola at the edge of the widest carrier. */
    double spread = 0;
    for (const channel_step *step = steps->step; step < steps->step + steps->n_steps; step++)
        spread += fabs(step->delay_symbols) * (step->kind == STEP_GROUP_DELAY ? group_delay_reach : 1);
    return spread;
}

static void restart_stage(distortion *self, size_t i, float gain)
{
    const double turn_hz = self->steps[i]->turn_hz;
    const double start =
        self->start_sample + (double)((i + 1) * STAGE_LATENCY_SAMPLES) - (double)self->n_made;
    distortion_stage_restart(self->stages[i], gain, turn_hz == 0 ? 0 : turn_hz / self->sample_rate_hz, start);
}

qcrx_status distortion_create(distortion **out, const channel_steps *steps, double symbol_rate_hz,
                              double start_sample, sample_writer writer)
{
    *out = NULL;
    distortion *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    self->writer = writer;
    self->sample_rate_hz = DISTORTION_SAMPLES_PER_SYMBOL * symbol_rate_hz;
    self->start_sample = start_sample;
    for (const channel_step *step = steps->step; step < steps->step + steps->n_steps; step++) {
        if (!step_distorts(step))
            continue;
        const qcrx_status status = distortion_stage_create(&self->stages[self->n_stages], step);
        if (status != QCRX_OK) {
            distortion_destroy(self);
            return status;
        }
        self->steps[self->n_stages++] = step;
    }
    *out = self;
    return QCRX_OK;
}

void distortion_destroy(distortion *self)
{
    for (size_t i = 0; self && i < self->n_stages; i++)
        distortion_stage_destroy(self->stages[i]);
    free(self);
}

static double energy_of(const float complex *samples, size_t n_samples)
{
    double energy = 0;
    for (size_t i = 0; i < n_samples; i++)
        energy += crealf(samples[i]) * crealf(samples[i]) + cimagf(samples[i]) * cimagf(samples[i]);
    return energy;
}

/* Tries each stage on a copy of the held samples, as the stages before it leave them. */
static qcrx_status measure_gains(distortion *self)
{
    const size_t n_samples = self->n_held + (self->n_stages + 1) * BLOCK;
    const double energy = energy_of(self->held, self->n_held);
    memcpy(self->trial, self->held, self->n_held * sizeof *self->held);
    for (size_t i = 0; i < self->n_stages; i++) {
        const double turns = self->steps[i]->turn_hz == 0 ? 0 : trial_turns_per_sample * (double)(i + 1);
        distortion_stage_restart(self->stages[i], 1, turns, 0);
        for (size_t at = 0; at < n_samples; at += BLOCK)
            distortion_stage_run(self->stages[i], self->trial + at);
        const double power_gain = energy_of(self->trial, n_samples) / energy;
        if (!(power_gain > least_power_gain))
            return FAIL(QCRX_ERR_ARGUMENT, "the channel's echo cancels the whole signal");
        const float gain = (float)(1 / sqrt(power_gain));
        for (size_t at = 0; at < n_samples; at++)
            self->trial[at] *= gain;
        restart_stage(self, i, gain);
    }
    self->has_gains = true;
    return QCRX_OK;
}

/* Writes the part of a block that lies after the latency and before the input's end. */
static qcrx_status write_block(distortion *self, const float complex *block)
{
    const uint64_t latency = self->n_stages * STAGE_LATENCY_SAMPLES, block_start = self->n_made;
    self->n_made += BLOCK;
    const uint64_t first = MAX(block_start, latency), end = MIN(self->n_made, latency + self->n_taken);
    return first < end ? self->writer.write(self->writer.context, block + (first - block_start), end - first)
                       : QCRX_OK;
}

/* Takes whole blocks. Silence at the start has nothing to measure, and goes through as it is. */
static qcrx_status run_held(distortion *self)
{
    if (!self->has_gains && energy_of(self->held, BLOCK) > 0)
        TRY(measure_gains(self));
    const size_t n_samples = self->n_held;
    self->n_held = 0;
    for (float complex *block = self->held; block < self->held + n_samples; block += BLOCK) {
        for (size_t i = 0; self->has_gains && i < self->n_stages; i++)
            distortion_stage_run(self->stages[i], block);
        TRY(write_block(self, block));
    }
    return QCRX_OK;
}

static bool is_gathering(const distortion *self)
{
    return !self->has_gains && self->n_held < MEASURED_SAMPLES && energy_of(self->held, BLOCK) > 0;
}

qcrx_status distortion_write(void *context, const float complex *samples, size_t n_samples)
{
    distortion *self = context;
    for (size_t at = 0, n = 0; at < n_samples; at += n) {
        n = MIN(n_samples - at, BLOCK - self->n_held % BLOCK);
        copy_or_silence(self->held + self->n_held, samples ? samples + at : NULL, n);
        self->n_held += n;
        self->n_taken += n;
        if (self->n_held % BLOCK == 0 && !is_gathering(self))
            TRY(run_held(self));
    }
    return QCRX_OK;
}

qcrx_status distortion_finish(distortion *self)
{
    while (self->n_made < self->n_taken + self->n_stages * STAGE_LATENCY_SAMPLES) {
        const size_t n_zeros = BLOCK - self->n_held % BLOCK;
        memset(self->held + self->n_held, 0, n_zeros * sizeof *self->held);
        self->n_held += n_zeros;
        TRY(run_held(self));
    }
    return QCRX_OK;
}
