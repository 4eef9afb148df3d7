/* The steps that change a signal's shape, in their order: echoes, tilt, group delay and amplifiers.
 *
 * Each step keeps the signal's power, so that Es is the energy after the channel and an amplifier's back-off
 * is from its own mean input. The gains for that are measured on the signal's first 65,536 symbols, which
 * are held until then. Output n belongs to the time of input n. */
#pragma once

#include <stdbool.h>

#include "tx/distortion_stage.h"
#include "tx/sample_writer.h"

typedef struct distortion distortion;

bool steps_distort(const channel_steps *steps);
/* How far the steps move a part of a pulse, earlier or later. */
double distortion_spread_symbols(const channel_steps *steps);

/* A turning echo has its given phase at `start_sample`. The steps must outlive it. */
qcrx_status distortion_create(distortion **out, const channel_steps *steps, double symbol_rate_hz,
                              double start_sample, sample_writer writer);
void distortion_destroy(distortion *self); /* Accepts NULL. */

/* A sample_writer's `write`. NULL is silence. */
qcrx_status distortion_write(void *context, const float complex *samples, size_t n_samples);
/* Writes the outputs that are still owed. */
qcrx_status distortion_finish(distortion *self);
