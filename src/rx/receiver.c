#include "rx/receiver.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "rx/pipeline/bulk_copy.h"
#include "rx/pipeline/memory_plan.h"
#include "rx/pipeline/scheduler.h"

#define NO_FLUSH UINT64_MAX

struct receiver {
    open_waveform wave;
    context_member member;
    card *gpu; /* NULL without the GPU front end. */
    sample_ring *ring;
    front_stage *front;
    scheduler *scheduler;
    frame_flow *frames;
    deframer *deframer;
    size_t sample_bytes;
    bool is_in_gap; /* The pushing thread's. */

    doorbell has_room, has_output, has_either;
    atomic_uint_least64_t flush_after_runs; /* PULLED_FLUSH is due when this many runs have ended. */

    scoreboard board;
    double started_s, finished_s; /* Under the scoreboard's lock; NaN until they apply. */
    bool is_flushed;              /* Likewise. No sample has come since the latest flush. */
};

/* Beginning and end. */

static qcrx_status join(receiver *rx, receiver_context *context, const receiver_options *options,
                        memory_plan *plan)
{
    const memory_request request = {
        .budget_bytes = options->memory_bytes,
        .sample_bytes = rx->sample_bytes,
        .n_workers = context_worker_count(context),
        .on_gpu = context_expects_gpu(context),
        .front_end = rx->gpu,
        .sample_rate_hz = options->signal.sample_rate_hz,
    };
    TRY(plan_memory(plan, &rx->wave, &request));
    TRY(context_join(&rx->member, context, &rx->wave, plan->batch_codewords));
    return rx->gpu ? context_demap_on_card(&rx->member) : QCRX_OK;
}

static qcrx_status open_card(receiver *rx, const receiver_context *context, const waveform *stages)
{
    if (!stages->on_card)
        return FAIL(QCRX_ERR_ARGUMENT, "the %s waveform has no GPU front end: set `frontend` to auto",
                    stages->name);
    const qcrx_status status = context_open_card(&rx->gpu, context);
    return status == QCRX_OK ? status : FAIL(status, "`frontend = gpu` needs a card: %s", qcrx_last_error());
}

static qcrx_status open_front(receiver *rx, const memory_plan *plan)
{
    const front_setup setup = {&rx->wave, rx->ring, &rx->board};
    if (!rx->gpu)
        return worker_front_create(&rx->front, &setup, rx->member.workers, plan->n_blocks);
    return card_front_create(&rx->front, &setup,
                             &(card_plan){rx->gpu, plan->n_blocks / CARD_GROUPS, plan->n_frame_pages});
}

static qcrx_status assemble(receiver *rx, receiver_context *context, const receiver_options *options)
{
    waveform_options signal = options->signal;
    signal.log = scoreboard_logger(&rx->board);
    if (signal.frontend == FRONTEND_GPU)
        TRY(open_card(rx, context, options->waveform));
    TRY(waveform_open(&rx->wave, options->waveform, &signal));
    const waveform_layout *layout = &rx->wave.layout;
    memory_plan plan;
    TRY(join(rx, context, options, &plan));

    const sample_ring_setup ring = {
        .format = options->format,
        .history_samples = layout->max_block_samples,
        .backlog_samples = plan.backlog_samples,
        .max_wanted_samples = MAX(layout->max_tune_samples, layout->max_block_samples + 1),
        .has_room = &rx->has_room,
        .pinned_for = rx->gpu,
    };
    TRY(sample_ring_create(&rx->ring, &ring));
    TRY(open_front(rx, &plan));

    const frame_flow_setup flow = {
        .wave = &rx->wave,
        .workers = rx->member.workers,
        .batcher = rx->member.batcher,
        .board = &rx->board,
        .has_output = &rx->has_output,
        .n_frames = plan.n_frames,
        .sample_rate_hz = options->signal.sample_rate_hz,
        .gpu = rx->gpu,
    };
    TRY(frame_flow_create(&rx->frames, &flow));
    rx->deframer = deframer_create(&rx->wave, &options->signal, &rx->board);
    if (!rx->deframer)
        return FAIL_OUT_OF_MEMORY();

    const scheduler_setup schedule = {
        .wave = &rx->wave,
        .ring = rx->ring,
        .front = rx->front,
        .frames = rx->frames,
        .board = &rx->board,
    };
    return scheduler_create(&rx->scheduler, &schedule);
}

static qcrx_status create(receiver **out, receiver_context *context, const receiver_options *options)
{
    *out = NULL;
    receiver *rx = calloc(1, sizeof *rx);
    if (!rx)
        return FAIL_OUT_OF_MEMORY();
    doorbell_init(&rx->has_either, NULL);
    doorbell_init(&rx->has_room, &rx->has_either);
    doorbell_init(&rx->has_output, &rx->has_either);
    rx->flush_after_runs = NO_FLUSH;
    scoreboard_init(&rx->board, options->times_stages, options->signal.log);
    rx->board.status.tracking.frontend = options->signal.frontend;
    rx->started_s = rx->finished_s = NAN;
    rx->sample_bytes = sample_format_bytes(options->format);
    const qcrx_status status = assemble(rx, context, options);
    if (status == QCRX_OK)
        *out = rx;
    else
        receiver_destroy(rx);
    return status;
}

/* The card takes less of the host's time than the fast front end at any rate that liquid-dsp leaves to them.
 * It must be chosen before a symbol rate is found, so that is taken to be half the sample rate. */
static bool prefers_card(const receiver_context *context, const receiver_options *options)
{
    const waveform_options *signal = &options->signal;
    const double symbol_rate_hz =
        signal->symbol_rate_hz > 0 ? signal->symbol_rate_hz : signal->sample_rate_hz / 2;
    return signal->frontend == FRONTEND_AUTO && options->waveform->on_card && context_expects_gpu(context) &&
           symbol_rate_hz > FASTEST_LIQUID_HZ;
}

/* The card needs more memory than the host does. Where that is lacking, auto does without it. */
qcrx_status receiver_create(receiver **out, receiver_context *context, const receiver_options *options)
{
    if (!prefers_card(context, options))
        return create(out, context, options);
    receiver_options on_card = *options;
    on_card.signal.frontend = FRONTEND_GPU;
    if (create(out, context, &on_card) == QCRX_OK)
        return QCRX_OK;
    char reason[ERROR_MESSAGE_BYTES];
    snprintf(reason, sizeof reason, "%s", qcrx_last_error());
    context_close_idle_decoders(context);
    TRY(create(out, context, options));
    log_line(&options->signal.log, "the front end stays on the CPU: %s", reason);
    return QCRX_OK;
}

qcrx_status receiver_create_alone(receiver **out, const context_options *context,
                                  const receiver_options *options)
{
    *out = NULL;
    receiver_context *own = NULL;
    TRY(receiver_context_create(&own, context));
    const qcrx_status status = receiver_create(out, own, options);
    receiver_context_release(own);
    return status;
}

/* Frames in flight lie in queues and batches that others share, so they must run their course. */
static void drain(receiver *rx)
{
    frame_flow_abandon(rx->frames);
    const uint64_t n_runs = sample_ring_end(rx->ring, END_INPUT);
    while (frame_flow_runs_ended(rx->frames) < n_runs) {
        if (frame_flow_oldest(rx->frames))
            frame_flow_recycle_oldest(rx->frames);
        else
            doorbell_wait(&rx->has_output, INFINITY);
    }
    scheduler_finish(rx->scheduler);
}

void receiver_destroy(receiver *rx)
{
    if (!rx)
        return;
    if (rx->scheduler)
        drain(rx);
    context_leave(&rx->member);
    scheduler_destroy(rx->scheduler);
    if (rx->front)
        rx->front->destroy(rx->front);
    deframer_destroy(rx->deframer);
    frame_flow_destroy(rx->frames);
    sample_ring_destroy(rx->ring);
    waveform_close(&rx->wave);
    card_close(rx->gpu);
    scoreboard_release(&rx->board);
    doorbell_release(&rx->has_output);
    doorbell_release(&rx->has_room);
    doorbell_release(&rx->has_either);
    free(rx);
}

const qcrx_decoder *receiver_decoder(const receiver *rx)
{
    return batcher_decoder(rx->member.batcher);
}

bool receiver_joins_packets(const receiver *rx)
{
    return rx->wave.layout.joins_packets;
}

/* Pushing. */

void *receiver_room(receiver *rx, size_t *max_samples, double deadline_s)
{
    void *room = NULL;
    while (!receiver_has_failed(rx) && !(room = sample_ring_room(rx->ring, max_samples)) &&
           doorbell_wait(&rx->has_room, deadline_s))
        ;
    return room;
}

void receiver_commit(receiver *rx, size_t n_samples)
{
    if (n_samples == 0)
        return;
    receiver_status *status = scoreboard_lock(&rx->board);
    if (status->n_samples == 0)
        rx->started_s = clock_now_s();
    rx->finished_s = NAN;
    rx->is_flushed = false;
    status->n_samples += n_samples;
    scoreboard_unlock(&rx->board);
    rx->is_in_gap = false;
    sample_ring_commit(rx->ring, n_samples);
}

size_t receiver_write(receiver *rx, const void *raw, size_t n_samples, double deadline_s)
{
    size_t done = 0, n = 0;
    for (void *room; done < n_samples && (room = receiver_room(rx, &n, deadline_s)); done += n) {
        n = MIN(n, n_samples - done);
        const uint8_t *samples = (const uint8_t *)raw + done * rx->sample_bytes;
        if (rx->gpu)
            bulk_copy(room, samples, n * rx->sample_bytes, &rx->member, &rx->board);
        else
            memcpy(room, samples, n * rx->sample_bytes);
        receiver_commit(rx, n);
    }
    return done;
}

void receiver_mark_gap(receiver *rx, uint64_t n_lost)
{
    receiver_status *status = scoreboard_lock(&rx->board);
    status->n_gaps += !rx->is_in_gap;
    status->n_samples_dropped += n_lost;
    scoreboard_unlock(&rx->board);
    rx->is_in_gap = true;
    sample_ring_end(rx->ring, END_RUN);
}

void receiver_end_signal(receiver *rx)
{
    sample_ring_end(rx->ring, END_SIGNAL);
}

void receiver_flush(receiver *rx)
{
    scoreboard_lock(&rx->board);
    rx->is_flushed = true;
    scoreboard_unlock(&rx->board);
    rx->flush_after_runs = sample_ring_end(rx->ring, END_SIGNAL);
    doorbell_ring(&rx->has_output);
}

/* Pulling. */

typedef enum { NEXT_NOTHING, NEXT_PACKET, NEXT_FRAME, NEXT_FLUSH, NEXT_FAILURE } next_output;

static next_output look_ahead(receiver *rx)
{
    if (deframer_has_packet(rx->deframer))
        return NEXT_PACKET;
    /* The frame is looked at first, so that a flush made before its samples came cannot be missed. */
    const bool has_frame = frame_flow_oldest(rx->frames);
    const uint64_t n_runs_ended = frame_flow_runs_ended(rx->frames);
    if (receiver_has_failed(rx)) {
        /* Closing the ring ends the run, even if the scheduler is waiting for samples. */
        if (n_runs_ended == sample_ring_end(rx->ring, END_INPUT))
            return NEXT_FAILURE;
    } else if (n_runs_ended >= rx->flush_after_runs) {
        return NEXT_FLUSH;
    }
    return has_frame ? NEXT_FRAME : NEXT_NOTHING;
}

static void deframe_oldest(receiver *rx)
{
    frame_flow_fail(rx->frames, deframer_run(rx->deframer, frame_flow_oldest(rx->frames)));
    frame_flow_recycle_oldest(rx->frames);
}

/* False if a later flush has just taken its place. */
static bool take_flush(receiver *rx)
{
    uint_least64_t due = rx->flush_after_runs;
    if (due > frame_flow_runs_ended(rx->frames) ||
        !atomic_compare_exchange_strong(&rx->flush_after_runs, &due, NO_FLUSH))
        return false;
    deframer_end_signal(rx->deframer);
    scoreboard_lock(&rx->board);
    if (rx->is_flushed)
        rx->finished_s = clock_now_s();
    scoreboard_unlock(&rx->board);
    return true;
}

qcrx_status receiver_pull(receiver *rx, received_packet *packet, double deadline_s, pull_outcome *outcome)
{
    for (*outcome = PULLED_NOTHING; *outcome == PULLED_NOTHING;) {
        switch (look_ahead(rx)) {
        case NEXT_PACKET:
            *packet = deframer_take_packet(rx->deframer);
            *outcome = PULLED_PACKET;
            break;
        case NEXT_FRAME:
            deframe_oldest(rx);
            break;
        case NEXT_FLUSH:
            if (!deframer_make_missing_header(rx->deframer))
                *outcome = take_flush(rx) ? PULLED_FLUSH : PULLED_NOTHING;
            break;
        case NEXT_FAILURE:
            return receiver_failure(rx);
        case NEXT_NOTHING:
            if (!doorbell_wait(&rx->has_output, deadline_s))
                return QCRX_OK;
        }
    }
    return QCRX_OK;
}

bool receiver_wait(receiver *rx, double deadline_s)
{
    while (look_ahead(rx) == NEXT_NOTHING && !sample_ring_has_room(rx->ring))
        if (!doorbell_wait(&rx->has_either, deadline_s))
            return false;
    return true;
}

/* For any thread. */

qcrx_status receiver_failure(const receiver *rx)
{
    return frame_flow_failure(rx->frames);
}

bool receiver_has_failed(const receiver *rx)
{
    return frame_flow_has_given_up(rx->frames);
}

static double seconds_between(double from_s, double to_s)
{
    return isnan(from_s) ? 0 : fmax(to_s - from_s, 0);
}

void receiver_get_status(receiver *rx, receiver_status *status)
{
    *status = *scoreboard_lock(&rx->board);
    const double now_s = isnan(rx->finished_s) ? clock_now_s() : rx->finished_s;
    status->seconds = seconds_between(rx->started_s, now_s);
    scoreboard_unlock(&rx->board);
    status->idle_s = seconds_between(sample_ring_idle_since_s(rx->ring), now_s);
    status->n_samples_queued = sample_ring_backlog(rx->ring);
    status->n_frames_queued = frame_flow_backlog(rx->frames);
    status->sample_queue_fill = sample_ring_fill(rx->ring);
    status->frame_queue_fill = frame_flow_fill(rx->frames);
}
