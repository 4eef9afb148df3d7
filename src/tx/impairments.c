#include "tx/impairments.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/random.h"
#include "tx/mask_filter.h"
#include "tx/orbit.h"

enum { CHUNK_SAMPLES = 4096 }; /* Random numbers are drawn for this many at once. */
enum { NOISE_PURPOSE = 0x4E4F4953, PHASE_PURPOSE = 0x50484153, MASK_PURPOSE = 0x4D41534B };

struct impairments {
    const channel_options *options;
    sample_writer writer;
    double samples_per_symbol, sample_rate_hz;
    double walk_deg;                      /* Of all the walks together. */
    mask_filter masks[MAX_CHANNEL_STEPS]; /* By the number of the step. */

    uint64_t next_sample;
    double wander_rad;
    float noise[2 * CHUNK_SAMPLES], phase_steps[CHUNK_SAMPLES];
    double step_cycles[CHUNK_SAMPLES]; /* The phase that the orbit and the masks add. */
    float complex samples[CHUNK_SAMPLES];
};

qcrx_status impairments_create(impairments **out, const channel_options *options, double samples_per_symbol,
                               sample_writer writer)
{
    impairments *self = *out = calloc(1, sizeof *self);
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    self->options = options;
    self->writer = writer;
    self->samples_per_symbol = samples_per_symbol;
    self->sample_rate_hz = samples_per_symbol * options->symbol_rate_hz;
    self->walk_deg = options->phase_noise_deg;
    for (size_t i = 0; i < options->steps.n_steps; i++) {
        const channel_step *step = &options->steps.step[i];
        if (step->kind == STEP_PHASE_WALK)
            self->walk_deg = hypot(self->walk_deg, step->angle_deg);
        else if (step->kind == STEP_PHASE_MASK)
            mask_filter_init(&self->masks[i], step->mask, self->sample_rate_hz);
    }
    return QCRX_OK;
}

void impairments_destroy(impairments *self)
{
    free(self);
}

static void add_mask_phase(impairments *self, size_t step, random_sequence sequence)
{
    float normals[CHUNK_SAMPLES];
    random_fill_normals_at(normals, CHUNK_SAMPLES, sequence,
                           (uint32_t)(step * CHUNK_SAMPLES / RANDOM_BLOCK_WORDS));
    for (size_t i = 0; i < CHUNK_SAMPLES; i++)
        self->step_cycles[i] += mask_filter_next(&self->masks[step], normals[i]) / (2 * M_PI);
}

static void add_doppler_phase(impairments *self, const channel_step *orbit)
{
    for (size_t i = 0; i < CHUNK_SAMPLES; i++) {
        const double elapsed_s = (double)(self->next_sample + i) / self->sample_rate_hz;
        self->step_cycles[i] -= 1e9 * orbit->carrier_ghz * orbit_delay_s(orbit, elapsed_s);
    }
}

static void begin_chunk(impairments *self)
{
    const channel_options *o = self->options;
    const uint64_t chunk = self->next_sample / CHUNK_SAMPLES;
    if (o->has_noise)
        random_fill_normals(self->noise, COUNT_OF(self->noise),
                            (random_sequence){o->seed, chunk, NOISE_PURPOSE});
    if (self->walk_deg != 0)
        random_fill_normals(self->phase_steps, CHUNK_SAMPLES,
                            (random_sequence){o->seed, chunk, PHASE_PURPOSE});
    for (size_t i = 0; i < CHUNK_SAMPLES; i++)
        self->step_cycles[i] = 0;
    for (size_t i = 0; i < o->steps.n_steps; i++) {
        if (o->steps.step[i].kind == STEP_PHASE_MASK)
            add_mask_phase(self, i, (random_sequence){o->seed, chunk, MASK_PURPOSE});
        else if (o->steps.step[i].kind == STEP_ORBIT)
            add_doppler_phase(self, &o->steps.step[i]);
    }
}

static inline float complex phasor_of_cycles(double cycles)
{
    const float angle = (float)(2 * M_PI * (cycles - rint(cycles)));
    return cosf(angle) + I * sinf(angle);
}

static void turn_and_add_noise(impairments *self, const float complex *signal, size_t n_samples)
{
    const channel_options *o = self->options;
    const size_t first = self->next_sample % CHUNK_SAMPLES;
    const float noise_rms = (float)sqrt(self->samples_per_symbol / 2 * pow(10, -o->esn0_db / 10));
    const float gain = (float)pow(10, o->gain_db / 20);
    const double step_rms_rad = self->walk_deg * M_PI / 180 / sqrt(self->samples_per_symbol);
    const double cycles_per_sample = o->cfo / self->samples_per_symbol;
    for (size_t i = 0; i < n_samples; i++) {
        self->wander_rad += step_rms_rad * self->phase_steps[first + i];
        const double cycles = (double)(self->next_sample + i) * cycles_per_sample +
                              (o->phase_rad + self->wander_rad) / (2 * M_PI);
        const float *noise = self->noise + 2 * (first + i);
        self->samples[i] = gain * (signal[i] * phasor_of_cycles(cycles + self->step_cycles[first + i]) +
                                   noise_rms * (noise[0] + I * noise[1]));
    }
}

static void add_tone(impairments *self, const channel_step *tone, size_t n_samples)
{
    const channel_options *o = self->options;
    const float amplitude = (float)pow(10, (o->gain_db - tone->db) / 20);
    const double cycles_per_sample = (o->cfo + tone->place) / self->samples_per_symbol;
    for (size_t i = 0; i < n_samples; i++)
        self->samples[i] += amplitude * phasor_of_cycles((double)(self->next_sample + i) * cycles_per_sample);
}

qcrx_status impairments_write(void *context, const float complex *samples, size_t n_samples)
{
    impairments *self = context;
    const channel_steps *steps = &self->options->steps;
    for (size_t at = 0, n = 0; at < n_samples; at += n, self->next_sample += n) {
        n = MIN(n_samples - at, CHUNK_SAMPLES - self->next_sample % CHUNK_SAMPLES);
        if (self->next_sample % CHUNK_SAMPLES == 0)
            begin_chunk(self);
        turn_and_add_noise(self, samples + at, n);
        for (size_t i = 0; i < steps->n_steps; i++)
            if (steps->step[i].kind == STEP_TONE)
                add_tone(self, &steps->step[i], n);
        TRY(self->writer.write(self->writer.context, self->samples, n));
    }
    return QCRX_OK;
}

double tones_power(const channel_steps *steps)
{
    double power = 0;
    for (size_t i = 0; i < steps->n_steps; i++)
        if (steps->step[i].kind == STEP_TONE)
            power += pow(10, -steps->step[i].db / 10);
    return power;
}
