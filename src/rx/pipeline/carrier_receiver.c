#include "rx/pipeline/carrier_receiver.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/pipeline/blocks/scheduler.h"
#include "rx/pipeline/bulk_copy.h"
#include "rx/pipeline/memory_plan.h"
#include "rx/pipeline/ring_receiver.h"

typedef struct {
    ring_receiver input;
    open_waveform wave;
    context_member member;
    card *gpu; /* NULL without the GPU front end. */
    front_stage *front;
    scheduler *scheduler;
    frame_flow *frames;
    deframer *deframer;
    double frequency_offset_hz;
} carrier_receiver;

static const receiver_kind carrier_kind;

/* Beginning and end. */

static qcrx_status join(carrier_receiver *rx, receiver_context *context, const receiver_options *options,
                        const band_part *part, memory_plan *plan)
{
    const memory_request request = {
        .budget_bytes = options->memory_bytes,
        .sample_bytes = rx->input.base.sample_bytes,
        .n_workers = context_worker_count(context),
        .on_gpu = context_expects_gpu(context),
        .front_end = rx->gpu,
        .sample_rate_hz = options->signal.sample_rate_hz,
        .round_samples = part->max_round_samples,
        .is_model = part->is_model,
    };
    TRY(plan_memory(plan, &rx->wave, &request));
    TRY(context_join(&rx->member, context, &rx->wave, plan->batch_codewords));
    rx->input.base.decoder = batcher_decoder(rx->member.batcher);
    rx->input.base.joins_packets = rx->wave.layout.joins_packets;
    return rx->gpu ? context_demap_on_card(&rx->member) : QCRX_OK;
}

static qcrx_status open_card(carrier_receiver *rx, const receiver_context *context, const waveform *stages)
{
    if (!stages->on_card)
        return FAIL(QCRX_ERR_ARGUMENT, "the %s waveform has no GPU front end: set `frontend` to auto",
                    stages->name);
    const qcrx_status status = context_open_card(&rx->gpu, context);
    return status == QCRX_OK ? status : FAIL(status, "`frontend = gpu` needs a card: %s", qcrx_last_error());
}

static qcrx_status open_front(carrier_receiver *rx, const memory_plan *plan)
{
    const front_setup setup = {&rx->wave, rx->input.ring, &rx->input.board};
    if (!rx->gpu)
        return worker_front_create(&rx->front, &setup, rx->member.workers, plan->n_blocks);
    return card_front_create(
        &rx->front, &setup,
        &(card_plan){rx->gpu, plan->n_blocks / plan->n_groups, plan->n_frame_pages, plan->n_groups});
}

static qcrx_status assemble(carrier_receiver *rx, receiver_context *context, const receiver_options *options,
                            const band_part *part)
{
    waveform_options signal = options->signal;
    signal.log = scoreboard_logger(&rx->input.board);
    if (signal.frontend == FRONTEND_GPU)
        TRY(open_card(rx, context, options->waveform));
    TRY(waveform_open(&rx->wave, options->waveform, &signal));
    const waveform_layout *layout = &rx->wave.layout;
    memory_plan plan;
    TRY(join(rx, context, options, part, &plan));

    const sample_ring_setup ring = {
        .format = options->format,
        .history_samples = MAX(layout->max_block_samples, layout->max_borrowed_samples + plan.lag_samples),
        .backlog_samples = plan.backlog_samples,
        .max_wanted_samples = MAX(layout->max_tune_samples, layout->max_block_samples + 1),
        .max_claimed_samples = part->max_round_samples,
        .has_room = &rx->input.base.has_room,
        .pinned_for = rx->gpu ? rx->gpu : part->fed_by,
    };
    TRY(sample_ring_create(&rx->input.ring, &ring));
    TRY(open_front(rx, &plan));

    const frame_flow_setup flow = {
        .wave = &rx->wave,
        .workers = rx->member.workers,
        .batcher = rx->member.batcher,
        .board = &rx->input.board,
        .has_output = &rx->input.base.has_output,
        .n_frames = plan.n_frames,
        .sample_rate_hz = options->signal.sample_rate_hz,
        .gpu = rx->gpu,
        .ring = rx->input.ring,
        .n_pooled_codewords = plan.n_pooled_codewords,
        .n_pooled_bytes = plan.n_pooled_bytes,
        .lag_samples = plan.lag_samples,
    };
    TRY(frame_flow_create(&rx->frames, &flow));
    rx->deframer = deframer_create(&rx->wave, &options->signal, &rx->input.board);
    if (!rx->deframer)
        return FAIL_OUT_OF_MEMORY();

    const scheduler_setup schedule = {
        .wave = &rx->wave,
        .ring = rx->input.ring,
        .front = rx->front,
        .frames = rx->frames,
        .board = &rx->input.board,
    };
    return scheduler_create(&rx->scheduler, &schedule);
}

/* Frames in flight lie in queues and batches that others share, so they must run their course. */
static void drain(carrier_receiver *rx)
{
    frame_flow_abandon(rx->frames);
    const uint64_t n_runs = sample_ring_end(rx->input.ring, END_INPUT);
    while (frame_flow_runs_ended(rx->frames) < n_runs) {
        if (frame_flow_oldest(rx->frames))
            frame_flow_recycle_oldest(rx->frames);
        else
            doorbell_wait(&rx->input.base.has_output, INFINITY);
    }
    scheduler_finish(rx->scheduler);
}

static void destroy(receiver *base)
{
    carrier_receiver *rx = (carrier_receiver *)base;
    if (rx->scheduler)
        drain(rx);
    context_leave(&rx->member);
    scheduler_destroy(rx->scheduler);
    if (rx->front)
        rx->front->destroy(rx->front);
    deframer_destroy(rx->deframer);
    frame_flow_destroy(rx->frames);
    waveform_close(&rx->wave);
    ring_receiver_release(&rx->input);
    card_close(rx->gpu);
    free(rx);
}

static qcrx_status create(receiver **out, receiver_context *context, const receiver_options *options,
                          const band_part *part)
{
    *out = NULL;
    carrier_receiver *rx = calloc(1, sizeof *rx);
    if (!rx)
        return FAIL_OUT_OF_MEMORY();
    ring_receiver_init(&rx->input, &carrier_kind, options);
    rx->frequency_offset_hz = options->signal.centre_hz + options->signal.frequency_offset_hz;
    const qcrx_status status = assemble(rx, context, options, part);
    if (status == QCRX_OK)
        *out = &rx->input.base;
    else
        destroy(&rx->input.base);
    return status;
}

/* The card takes less of the host's time than the fast front end at any rate that liquid-dsp leaves to them.
 * It must be chosen before a symbol rate is found, so that is taken to be half the sample rate. */
bool carrier_receiver_prefers_card(const receiver_context *context, const receiver_options *options)
{
    const waveform_options *signal = &options->signal;
    const double symbol_rate_hz =
        signal->symbol_rate_hz > 0 ? signal->symbol_rate_hz : signal->sample_rate_hz / 2;
    return signal->frontend == FRONTEND_AUTO && options->waveform->on_card && context_expects_gpu(context) &&
           symbol_rate_hz > FASTEST_LIQUID_HZ;
}

/* The card needs more memory than the host does. Where that is lacking, auto does without it. */
qcrx_status carrier_receiver_create(receiver **out, receiver_context *context,
                                    const receiver_options *options, const band_part *part)
{
    if (!carrier_receiver_prefers_card(context, options))
        return create(out, context, options, part);
    receiver_options on_card = *options;
    on_card.signal.frontend = FRONTEND_GPU;
    if (create(out, context, &on_card, part) == QCRX_OK)
        return QCRX_OK;
    char reason[ERROR_MESSAGE_BYTES];
    snprintf(reason, sizeof reason, "%s", qcrx_last_error());
    context_close_idle_decoders(context);
    TRY(create(out, context, options, part));
    log_line(&options->signal.log, "the front end stays on the CPU: %s", reason);
    return QCRX_OK;
}

/* Pushing. */

static void copy_in(receiver *base, void *room, const void *from, size_t n_bytes)
{
    carrier_receiver *rx = (carrier_receiver *)base;
    if (rx->gpu)
        bulk_copy(room, from, n_bytes, &rx->member, &rx->input.board);
    else
        memcpy(room, from, n_bytes);
}

sample_ring *carrier_receiver_claim(receiver *rx, size_t n_samples)
{
    sample_ring *ring = ((ring_receiver *)rx)->ring;
    return sample_ring_claim(ring, n_samples) ? ring : NULL;
}

bool carrier_receiver_is_starved(receiver *rx)
{
    return sample_ring_is_starved(((ring_receiver *)rx)->ring);
}

/* Pulling. */

typedef enum { NEXT_NOTHING, NEXT_PACKET, NEXT_FRAME, NEXT_FLUSH, NEXT_FAILURE } next_output;

static next_output look_ahead(carrier_receiver *rx)
{
    if (deframer_has_packet(rx->deframer))
        return NEXT_PACKET;
    /* The frame is looked at first, so that a flush made before its samples came cannot be missed. */
    const bool has_frame = frame_flow_oldest(rx->frames);
    const uint64_t n_runs_ended = frame_flow_runs_ended(rx->frames);
    if (frame_flow_has_given_up(rx->frames)) {
        /* Closing the ring ends the run, even if the scheduler is waiting for samples. */
        if (n_runs_ended == sample_ring_end(rx->input.ring, END_INPUT))
            return NEXT_FAILURE;
    } else if (ring_receiver_is_flush_due(&rx->input, n_runs_ended)) {
        return NEXT_FLUSH;
    }
    return has_frame ? NEXT_FRAME : NEXT_NOTHING;
}

static void deframe_oldest(carrier_receiver *rx)
{
    frame_flow_fail(rx->frames, deframer_run(rx->deframer, frame_flow_oldest(rx->frames)));
    frame_flow_recycle_oldest(rx->frames);
}

static qcrx_status pull(receiver *base, received_packet *packet, pull_outcome *outcome)
{
    carrier_receiver *rx = (carrier_receiver *)base;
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
            if (deframer_make_missing_header(rx->deframer) ||
                !ring_receiver_take_flush(&rx->input, frame_flow_runs_ended(rx->frames)))
                break;
            deframer_end_signal(rx->deframer);
            *outcome = PULLED_FLUSH;
            break;
        case NEXT_FAILURE:
            return frame_flow_failure(rx->frames);
        case NEXT_NOTHING:
            return QCRX_OK;
        }
    }
    return QCRX_OK;
}

static bool has_output(receiver *rx)
{
    return look_ahead((carrier_receiver *)rx) != NEXT_NOTHING;
}

/* For any thread. */

static qcrx_status failure(const receiver *rx)
{
    return frame_flow_failure(((const carrier_receiver *)rx)->frames);
}

static bool has_given_up(const receiver *rx)
{
    return frame_flow_has_given_up(((const carrier_receiver *)rx)->frames);
}

static void get_status(receiver *base, receiver_status *status)
{
    carrier_receiver *rx = (carrier_receiver *)base;
    ring_receiver_get_status(&rx->input, status);
    status->n_frames_queued = frame_flow_backlog(rx->frames);
    status->frame_queue_fill = frame_flow_fill(rx->frames);
    const double cfo_hz = status->latest_frame.cfo_hz;
    status->frequency_offset_hz = rx->frequency_offset_hz + (isnan(cfo_hz) ? 0 : cfo_hz);
    status->is_on_air = status->tracking.locked;
    status->last_sample_on_air = status->latest_frame.first_sample;
    status->n_carriers = 1;
}

const waveform_layout *carrier_receiver_layout(const receiver *rx)
{
    return &((const carrier_receiver *)rx)->wave.layout;
}

pool_member *carrier_receiver_workers(const receiver *rx)
{
    return ((const carrier_receiver *)rx)->member.workers;
}

card *carrier_receiver_card(const receiver *rx)
{
    return ((const carrier_receiver *)rx)->gpu;
}

static const receiver_kind carrier_kind = {
    .room = ring_receiver_room,
    .copy_in = copy_in,
    .commit = ring_receiver_commit,
    .mark_gap = ring_receiver_mark_gap,
    .end_signal = ring_receiver_end_signal,
    .flush = ring_receiver_flush,
    .has_room = ring_receiver_has_room,
    .pull = pull,
    .has_output = has_output,
    .failure = failure,
    .has_failed = has_given_up,
    .get_status = get_status,
    .destroy = destroy,
};
