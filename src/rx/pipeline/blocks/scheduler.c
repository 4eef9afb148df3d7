/*     for each run of samples:
 *         while tune finds a carrier in what is left of it:
 *             until track asks to tune again, or the run ends:
 *                 deal the blocks that have arrived to front, a group to each free slot
 *                 wait for the oldest group, and give its blocks to track
 *             throw away the blocks dealt beyond that one
 *         end the run with a break
 */
#include "rx/pipeline/blocks/scheduler.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/threads.h"
#include "rx/pipeline/blocks/tune_buffer.h"

enum { FRAMES_A_NOTE = 32 };

struct scheduler {
    scheduler_setup setup;
    thread thread;
    tune_buffer *tune_samples;
    waveform_block **blocks; /* Those of all the groups. */

    /* These two change only while no block is in front. */
    run_start start;
    tune_result cut;

    uint64_t position;             /* Samples before it have been tracked or dropped. */
    uint64_t dealt_end;            /* Samples before it have been dealt to front. */
    uint64_t n_dealt, n_collected; /* Groups. */
    uint64_t n_dummy_frames_excused, n_reserved_frames_excused; /* A count past these is noted. */
    block_group groups[];
};

static void advance(scheduler *self, size_t n_samples, size_t n_invalid)
{
    self->position += n_samples;
    frame_flow_advance(self->setup.frames, self->position);
    sample_ring_advance(self->setup.ring, self->position);
    if (n_invalid > 0) {
        scoreboard_lock(self->setup.board)->n_samples_invalid += n_invalid;
        scoreboard_unlock(self->setup.board);
    }
}

static qcrx_status check_tune_result(const waveform_layout *layout, const sample_span *span,
                                     const tune_result *result)
{
    const size_t block_size = result->overlap_before + result->block_samples + result->overlap_after;
    const bool goes_on = span->ends_run || result->n_dropped > 0 || result->n_wanted > span->n_samples;
    const bool fits = result->ready ? result->block_samples > 0 && block_size <= layout->max_block_samples
                                    : goes_on && result->n_wanted <= layout->max_tune_samples;
    if (!fits || result->n_dropped > span->n_samples)
        return FAIL(QCRX_ERR_SYSTEM, "internal error: the waveform cut the samples beyond its own limits");
    return QCRX_OK;
}

static qcrx_status tune_on(scheduler *self, const sample_span *span)
{
    const open_waveform *wave = self->setup.wave;
    self->cut = (tune_result){0};
    TRY(wave->stages->tune(wave->state, span, &self->cut));
    TRY(check_tune_result(&wave->layout, span, &self->cut));

    /* Samples are counted as they are left behind, so that each counts once. */
    const size_t n_dropped = span->ends_run && !self->cut.ready ? span->n_samples : self->cut.n_dropped;
    advance(self, n_dropped, tune_buffer_count_invalid(self->tune_samples, span->first_sample, n_dropped));
    return QCRX_OK;
}

/* Returns whether there is a carrier to track. */
static bool tune(scheduler *self)
{
    for (size_t n_wanted = 0; !frame_flow_has_given_up(self->setup.frames); n_wanted = self->cut.n_wanted) {
        const run_extent run = sample_ring_wait(self->setup.ring, self->position + n_wanted, INFINITY);
        const size_t n_samples = MIN(n_wanted, run.end - self->position);
        const double began_s = stage_begin(self->setup.board);
        const sample_span span = {tune_buffer_read(self->tune_samples, self->position, n_samples), n_samples,
                                  self->position, n_samples < n_wanted, self->start.begins_signal};
        self->start.begins_signal = false;
        const qcrx_status status = tune_on(self, &span);
        stage_end(self->setup.board, STAGE_TUNE, began_s);
        if (status != QCRX_OK)
            frame_flow_fail(self->setup.frames, status);
        else if (self->cut.ready || span.ends_run)
            return self->cut.ready;
    }
    return false;
}

/* At least one sample past a block must have come, to show that the block does not end its run. */
static uint64_t next_blocks_need(const scheduler *self, size_t n_blocks)
{
    return self->dealt_end + n_blocks * self->cut.block_samples + MAX(self->cut.overlap_after, 1);
}

static size_t blocks_ready(const scheduler *self, run_extent run)
{
    const uint64_t needed = next_blocks_need(self, 0);
    if (run.complete)
        return divide_up(run.end - self->dealt_end, self->cut.block_samples);
    return run.end > needed ? (run.end - needed) / self->cut.block_samples : 0;
}

/* Few enough that the input has room to go on while every slot is busy. */
static size_t blocks_in_group(const scheduler *self)
{
    const front_stage *front = self->setup.front;
    const size_t n_queued = sample_ring_max_backlog(self->setup.ring) / self->cut.block_samples;
    return MAX(MIN(front->group_blocks(front), n_queued / (front->n_slots + 1)), 1);
}

static void deal_group(scheduler *self, run_extent run, size_t n_blocks)
{
    block_group *group = &self->groups[self->n_dealt++ % self->setup.front->n_slots];
    group->n_blocks = n_blocks;
    group->run_first = self->start.origin.first_sample;
    group->run_end = run.end;
    for (size_t i = 0; i < n_blocks; i++) {
        const size_t n_samples = MIN(self->cut.block_samples, run.end - self->dealt_end);
        group->blocks[i]->span = (sample_span){.n_samples = n_samples,
                                               .first_sample = self->dealt_end,
                                               .ends_run = self->dealt_end + n_samples == run.end};
        self->dealt_end += n_samples;
    }
    self->setup.front->start(self->setup.front, group, &self->cut);
}

static bool is_idle(const scheduler *self)
{
    return self->n_dealt == self->n_collected;
}

/* Waits for samples, or deals a group that is not full, only if there is nothing else to wait for. */
static void deal_blocks(scheduler *self)
{
    const front_stage *front = self->setup.front;
    const size_t n_full = blocks_in_group(self);
    run_extent run =
        sample_ring_wait(self->setup.ring, is_idle(self) ? next_blocks_need(self, 1) : 0, INFINITY);
    if (is_idle(self) && blocks_ready(self, run) < n_full)
        run = sample_ring_wait(self->setup.ring, next_blocks_need(self, n_full),
                               clock_now_s() + front->gathering_s);
    while (self->n_dealt - self->n_collected < front->n_slots) {
        const size_t n_blocks = MIN(blocks_ready(self, run), n_full);
        if (n_blocks == 0 || (n_blocks < n_full && !is_idle(self) && !run.complete))
            break;
        deal_group(self, run, n_blocks);
    }
}

/* The oldest group in front, once it is done; NULL if there is none. */
static const block_group *collect_group(scheduler *self)
{
    if (is_idle(self))
        return NULL;
    front_stage *front = self->setup.front;
    const block_group *group = &self->groups[self->n_collected++ % front->n_slots];
    frame_flow_fail(self->setup.frames, front->finish(front, group));
    return group;
}

/* Without this, a carrier of dummy or reserved frames alone would never reach the deframer's diagnosis. */
static void note_frames(const frame_emitter *frames, const sample_span *span, frame_kind kind,
                        uint64_t n_frames, uint64_t *n_excused)
{
    if (n_frames <= *n_excused)
        return;
    *n_excused = n_frames + FRAMES_A_NOTE;
    waveform_frame *note = frames->take(frames->context);
    note->kind = kind;
    note->first_sample = span->first_sample;
    frames->emit(frames->context, note);
}

static track_result track_block(scheduler *self, waveform_block *block)
{
    const open_waveform *wave = self->setup.wave;
    const frame_emitter frames = frame_flow_emitter(self->setup.frames);
    const bool may_wait = self->setup.front->is_short_of_pages(self->setup.front);
    if (may_wait)
        frame_flow_begin_hurry(self->setup.frames);
    track_result result = {0};
    wave->stages->track(wave->state, block, &frames, &result);
    if (may_wait)
        frame_flow_end_hurry(self->setup.frames);

    note_frames(&frames, &block->span, FRAME_IDLE, result.n_dummy_frames, &self->n_dummy_frames_excused);
    note_frames(&frames, &block->span, FRAME_RESERVED, result.n_reserved_frames,
                &self->n_reserved_frames_excused);
    return result;
}

/* Returns whether the same run needs tuning again. */
static bool track_group(scheduler *self, const block_group *group)
{
    const double began_s = stage_begin(self->setup.board);
    size_t n_samples = 0, n_invalid = 0;
    bool retune = false, was_locked = false;
    for (size_t i = 0; i < group->n_blocks && !retune && !frame_flow_has_given_up(self->setup.frames); i++) {
        waveform_block *block = group->blocks[i];
        const track_result result = track_block(self, block);
        retune = result.retune && !block->span.ends_run;
        /* Other threads contend for the board, so a steady lock is posted only once a group. */
        if (i + 1 == group->n_blocks || result.retune || result.locked != was_locked)
            scoreboard_post_tracking(self->setup.board, &result);
        was_locked = result.locked;
        n_samples += block->span.n_samples;
        n_invalid += block->n_invalid;
    }
    advance(self, n_samples, n_invalid);
    stage_end(self->setup.board, STAGE_TRACK, began_s);
    return retune;
}

/* Tracks from where tune left off. Returns whether the same run needs tuning again. */
static bool follow_carrier(scheduler *self)
{
    self->dealt_end = self->position;
    bool retune = false;
    while (!retune && !frame_flow_has_given_up(self->setup.frames)) {
        deal_blocks(self);
        const block_group *group = collect_group(self);
        if (!group)
            return false;
        retune = track_group(self, group);
    }
    while (collect_group(self))
        ;
    return retune;
}

static void discard_rest_of_run(scheduler *self)
{
    for (run_extent run = {0}; !run.complete;) {
        run = sample_ring_wait(self->setup.ring, self->position + 1, INFINITY);
        advance(self, run.end - self->position, 0);
    }
}

static void *schedule(void *argument)
{
    scheduler *self = argument;
    while (sample_ring_next_run(self->setup.ring, &self->start)) {
        self->position = self->start.origin.first_sample;
        frame_flow_begin_run(self->setup.frames, self->start.origin);
        self->n_dummy_frames_excused = self->start.begins_signal ? 0 : self->n_dummy_frames_excused;
        while (tune(self) && follow_carrier(self))
            ;
        scoreboard_lock(self->setup.board)->tracking.locked = false;
        scoreboard_unlock(self->setup.board);
        frame_flow_end_run(self->setup.frames);
        discard_rest_of_run(self);
    }
    return NULL;
}

static size_t count_blocks(const scheduler *self)
{
    return self->setup.front->n_slots * self->setup.front->max_group_blocks;
}

static qcrx_status start(scheduler *self)
{
    const open_waveform *wave = self->setup.wave;
    const front_stage *front = self->setup.front;
    self->tune_samples = tune_buffer_create(self->setup.ring, wave->layout.max_tune_samples);
    self->blocks = calloc(count_blocks(self), sizeof(waveform_block *));
    if (!self->tune_samples || !self->blocks)
        return FAIL_OUT_OF_MEMORY();
    for (size_t i = 0; i < count_blocks(self); i++) {
        self->blocks[i] = wave->stages->create_block(wave->state);
        if (!self->blocks[i])
            return FAIL_OUT_OF_MEMORY();
    }
    for (unsigned slot = 0; slot < front->n_slots; slot++)
        self->groups[slot] =
            (block_group){.slot = slot, .blocks = self->blocks + slot * front->max_group_blocks};
    return thread_start(&self->thread, "qcrx-track", schedule, self);
}

qcrx_status scheduler_create(scheduler **out, const scheduler_setup *setup)
{
    scheduler *self = calloc(1, sizeof *self + setup->front->n_slots * sizeof(block_group));
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    self->setup = *setup;
    const qcrx_status status = start(self);
    if (status == QCRX_OK)
        *out = self;
    else
        scheduler_destroy(self);
    return status;
}

void scheduler_finish(scheduler *self)
{
    thread_join(&self->thread);
}

void scheduler_destroy(scheduler *self)
{
    if (!self)
        return;
    for (size_t i = 0; self->blocks && i < count_blocks(self) && self->blocks[i]; i++)
        self->setup.wave->stages->destroy_block(self->blocks[i]);
    free(self->blocks);
    tune_buffer_destroy(self->tune_samples);
    free(self);
}
