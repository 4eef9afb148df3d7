/* Takes each frame from track through demap, the decoder and check, round again if it fails, and hands the
 * frames back in order. There are only so many, so a slow stage or consumer holds track back. */
#pragma once

#include "rx/pipeline/context.h"
#include "rx/pipeline/frames/codeword_store.h"
#include "rx/pipeline/sample_ring.h"
#include "rx/pipeline/status/scoreboard.h"
#include "rx/pipeline/threads/doorbell.h"

typedef struct {
    const open_waveform *wave;
    pool_member *workers;
    batcher_member *batcher;
    scoreboard *board;
    doorbell *has_output; /* Rung when the oldest frame settles, and on a failure. */
    size_t n_frames;
    double sample_rate_hz;
    card *gpu; /* NULL, or the card that makes each frame's first attempt. */

    /* For frames that borrow. */
    const sample_ring *ring;
    size_t n_pooled_codewords, n_pooled_bytes;
    size_t lag_samples; /* How far the scheduler may move on while a frame is in use. */
} frame_flow_setup;

typedef struct frame_flow frame_flow;

qcrx_status frame_flow_create(frame_flow **out, const frame_flow_setup *setup);
void frame_flow_destroy(frame_flow *flow); /* After its tasks have returned. Accepts NULL. */

/* For the one thread that tracks. Each run of samples ends with a break. */
frame_emitter frame_flow_emitter(frame_flow *flow);
void frame_flow_begin_run(frame_flow *flow, run_origin origin);
void frame_flow_end_run(frame_flow *flow);
void frame_flow_advance(frame_flow *flow, uint64_t position); /* Waits until the ring may move there. */

/* Between these two, its frames do not wait for their batch to fill. */
void frame_flow_begin_hurry(frame_flow *flow);
void frame_flow_end_hurry(frame_flow *flow);

/* A frame for which nothing but deframe is left. */
typedef struct {
    waveform_frame *frame;
    codeword_history *history; /* For each of its codewords. */
    bool was_checked;          /* If not, it holds nothing for deframe. */
    bool was_retried;
    bool was_abandoned;  /* The receiver had given up, so a failure says nothing of the signal. */
    bool is_merely_weak; /* The card kept its symbols, so diagnose cannot look at them. */
} settled_frame;

/* For the one thread that pulls. The oldest frame, or NULL until it has settled. It stays the oldest until it
 * is recycled. */
const settled_frame *frame_flow_oldest(frame_flow *flow);
void frame_flow_recycle_oldest(frame_flow *flow);
uint64_t frame_flow_runs_ended(const frame_flow *flow); /* Those whose last break has been recycled. */

/* For any thread. A flow that has failed still passes its frames along. One that is abandoned does so too,
 * but no longer decodes them. */
void frame_flow_fail(frame_flow *flow, qcrx_status status); /* Keeps the first, with qcrx_last_error(). */
void frame_flow_abandon(frame_flow *flow);
bool frame_flow_has_given_up(const frame_flow *flow); /* In either way. */
qcrx_status frame_flow_failure(const frame_flow *flow);
size_t frame_flow_backlog(frame_flow *flow); /* How many frames are in use. */
double frame_flow_fill(frame_flow *flow);    /* Their share. */
