/* One echo, tilt, group delay or amplifier, on blocks at DISTORTION_SAMPLES_PER_SYMBOL. */
#pragma once

#include <complex.h>
#include <stdbool.h>

#include "tx/channel_steps.h"

enum { DISTORTION_SAMPLES_PER_SYMBOL = 4 }; /* Room for an amplifier's third-order products. */
enum { STAGE_BLOCK_SAMPLES = 4096, STAGE_LATENCY_SAMPLES = STAGE_BLOCK_SAMPLES / 2 };

typedef struct distortion_stage distortion_stage;

bool step_distorts(const channel_step *step);

qcrx_status distortion_stage_create(distortion_stage **out, const channel_step *step);
void distortion_stage_destroy(distortion_stage *self); /* Accepts NULL. */

/* Forgets the past. An echo turns by `turns_per_sample`, and has its given phase at output `start_sample`. */
void distortion_stage_restart(distortion_stage *self, float gain, double turns_per_sample,
                              double start_sample);
/* In place. Every kind of stage has the same latency. */
void distortion_stage_run(distortion_stage *self, float complex block[STAGE_BLOCK_SAMPLES]);
