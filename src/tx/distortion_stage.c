#include "tx/distortion_stage.h"

#include <fftw3.h>
#include <liquid/liquid.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* Saleh's travelling-wave tube (IEEE Trans. Commun., 1981): an amplitude r leaves as
 * am_alpha r / (1 + am_beta r^2), turned by pm_alpha r^2 / (1 + pm_beta r^2) radians. */
static const float am_alpha = 2.1587f, am_beta = 1.1517f, pm_alpha = 4.0033f, pm_beta = 9.1040f;
static const double tilt_reach = 0.7; /* Symbol rates from the centre, beyond which a tilt is level. */
/* The filter after an amplifier falls to half at one symbol rate from the centre, over this width. */
static const double output_filter_transition = 0.02;

struct distortion_stage {
    channel_step step;
    fftfilt_cccf filter;
    float gain;
    double turns_per_sample, elapsed_samples;
    float complex filtered[STAGE_BLOCK_SAMPLES];
    float complex
        delayed[STAGE_LATENCY_SAMPLES + STAGE_BLOCK_SAMPLES]; /* The input, as late as `filtered`. */
};

bool step_distorts(const channel_step *step)
{
    return step->kind == STEP_ECHO || step->kind == STEP_TILT || step->kind == STEP_GROUP_DELAY ||
           step->kind == STEP_AMPLIFIER;
}

/* At `f` symbol rates from the centre. An echo's is that of the late path alone. */
static double complex response(const channel_step *step, double f)
{
    if (step->kind == STEP_AMPLIFIER)
        return fmin(fmax(0.5 + (1 - fabs(f)) / output_filter_transition, 0), 1);
    if (step->kind == STEP_TILT)
        return pow(10, step->db * fmin(fmax(f, -tilt_reach), tilt_reach) / 20);
    if (step->kind == STEP_GROUP_DELAY) /* The integral of a delay of delay_symbols * (2 f)^2. */
        return cexp(-2 * M_PI * I * step->delay_symbols * 4 * f * f * f / 3);
    return pow(10, step->db / 20) * cexp(I * M_PI * (step->angle_deg / 180 - 2 * f * step->delay_symbols));
}

/* By frequency sampling. The taps die away long before their ends, so they need no window. */
static void design_filter(distortion_stage *self)
{
    enum { N_TAPS = STAGE_BLOCK_SAMPLES };
    float complex *spectrum = self->delayed, *taps = self->filtered;
    for (int bin = 0; bin < N_TAPS; bin++) {
        const double f = DISTORTION_SAMPLES_PER_SYMBOL * remainder((double)bin / N_TAPS, 1);
        const double centring = bin % 2 ? -1 : 1;
        spectrum[bin] = (float complex)(centring * response(&self->step, f) / N_TAPS);
    }
    fft_run(N_TAPS, spectrum, taps, LIQUID_FFT_BACKWARD, 0);
    fftwf_make_planner_thread_safe(); /* liquid-dsp makes FFTW plans. */
    self->filter = fftfilt_cccf_create(taps, N_TAPS, STAGE_BLOCK_SAMPLES);
}

qcrx_status distortion_stage_create(distortion_stage **out, const channel_step *step)
{
    distortion_stage *self = *out = calloc(1, sizeof *self);
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    self->step = *step;
    design_filter(self);
    return QCRX_OK;
}

void distortion_stage_destroy(distortion_stage *self)
{
    if (self)
        fftfilt_cccf_destroy(self->filter);
    free(self);
}

void distortion_stage_restart(distortion_stage *self, float gain, double turns_per_sample,
                              double start_sample)
{
    self->gain = gain;
    self->turns_per_sample = turns_per_sample;
    self->elapsed_samples = -start_sample;
    memset(self->delayed, 0, sizeof self->delayed);
    fftfilt_cccf_reset(self->filter);
}

static void amplify(float complex *block, double back_off_db)
{
    const float drive = powf(10, (float)-back_off_db / 20) / sqrtf(am_beta); /* At 0 dB, 1 saturates. */
    for (size_t i = 0; i < STAGE_BLOCK_SAMPLES; i++) {
        const float complex in = drive * block[i];
        const float r2 = crealf(in) * crealf(in) + cimagf(in) * cimagf(in);
        block[i] = in * (am_alpha / (1 + am_beta * r2)) * cexpf(I * (pm_alpha * r2 / (1 + pm_beta * r2)));
    }
}

/* Turns the late path, which is in `filtered`, and adds the direct one. */
static void join_paths(distortion_stage *self, const float complex *block)
{
    memcpy(self->delayed, self->delayed + STAGE_BLOCK_SAMPLES, STAGE_LATENCY_SAMPLES * sizeof *block);
    memcpy(self->delayed + STAGE_LATENCY_SAMPLES, block, STAGE_BLOCK_SAMPLES * sizeof *block);
    const double complex step = cexp(2 * M_PI * I * self->turns_per_sample);
    double complex turn = cexp(2 * M_PI * I * self->turns_per_sample * self->elapsed_samples);
    for (size_t i = 0; i < STAGE_BLOCK_SAMPLES; i++, turn *= step)
        self->filtered[i] = self->delayed[i] + (float complex)turn * self->filtered[i];
    self->elapsed_samples += STAGE_BLOCK_SAMPLES;
}

void distortion_stage_run(distortion_stage *self, float complex block[STAGE_BLOCK_SAMPLES])
{
    if (self->step.kind == STEP_AMPLIFIER)
        amplify(block, self->step.db);
    fftfilt_cccf_execute(self->filter, block, self->filtered);
    if (self->step.kind == STEP_ECHO)
        join_paths(self, block);
    for (size_t i = 0; i < STAGE_BLOCK_SAMPLES; i++)
        block[i] = self->gain * self->filtered[i];
}
