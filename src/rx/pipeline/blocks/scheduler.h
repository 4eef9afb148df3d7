/* The thread that takes samples to frames: it runs tune, deals blocks to front, and gives
 * their results to track in order. Where it cuts the samples never depends on how they arrived.
 *
 * If tune or front fails, so does the frame flow. Once that has given up, the samples are discarded. */
#pragma once

#include "rx/pipeline/blocks/front_stage.h"
#include "rx/pipeline/frames/frame_flow.h"

typedef struct {
    const open_waveform *wave;
    sample_ring *ring;
    front_stage *front;
    frame_flow *frames;
    scoreboard *board;
} scheduler_setup;

typedef struct scheduler scheduler;

qcrx_status scheduler_create(scheduler **out, const scheduler_setup *setup);
void scheduler_destroy(scheduler *self); /* After finish. Accepts NULL. */

void scheduler_finish(scheduler *self); /* Once the ring is closed, returns when it is empty. */
