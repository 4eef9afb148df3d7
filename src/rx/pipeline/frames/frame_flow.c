#include "rx/pipeline/frames/frame_flow.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/pipeline/frames/attempts.h"

/* A survey costs as much as two or three frames, so there is one only when both of these have passed. */
enum { SURVEY_FRAMES = 64 };
static const double SURVEY_S = 1;

/* For track. */

static waveform_frame *take_frame(void *context)
{
    frame_flow *flow = context;
    frame_entry *entry = queue_try_pop(flow->free_entries);
    if (!entry) {
        batcher_begin_hurry(flow->setup.batcher); /* No further frame of ours can join the open batch. */
        entry = queue_pop(flow->free_entries);
        batcher_end_hurry(flow->setup.batcher);
    }
    flow->taken = entry;
    entry->ends_run = false;
    entry->settled = false;

    waveform_frame *frame = entry->item.frame;
    frame->n_codewords = frame->n_borrowed_codewords = frame->n_borrowed_bytes = frame->n_plot_points = 0;
    frame->tentative = frame->stays_on_host = frame->good = frame->channel.is_measured = false;
    frame->esn0_db = frame->needed_esn0_db = NAN;
    frame->n_good_bits = 0;
    frame->run = flow->run;
    return frame;
}

static bool is_survey_due(frame_flow *flow, const waveform_frame *frame)
{
    if (!flow->setup.wave->stages->survey || frame->tentative || frame->stays_on_host)
        return false;
    flow->next_survey.n_frames_to_go -= flow->next_survey.n_frames_to_go > 0;
    if (flow->next_survey.n_frames_to_go > 0 || frame->first_sample < flow->next_survey.sample)
        return false;
    flow->next_survey.n_frames_to_go = SURVEY_FRAMES;
    flow->next_survey.sample = frame->first_sample + (uint64_t)(SURVEY_S * flow->setup.sample_rate_hz);
    return true;
}

static void give_codewords(frame_entry *entry, const codeword_store *store, size_t first, size_t count)
{
    waveform_frame *frame = entry->item.frame;
    frame->codewords = store->codewords + first;
    entry->item.history = store->history + first;
    for (size_t i = 0; i < count; i++) {
        frame->codewords[i].good = false;
        entry->item.history[i] = (codeword_history){0};
    }
}

static void lend(frame_flow *flow, frame_entry *entry)
{
    waveform_frame *frame = entry->item.frame;
    const pool_amounts wanted = {frame->n_borrowed_codewords,
                                 round_up(frame->n_borrowed_bytes, CACHE_LINE_BYTES)};
    const pool_amounts first = frame_loans_take(flow->loans, wanted, flow->position);
    give_codewords(entry, &flow->pool, first.codewords, wanted.codewords);
    frame->borrowed_memory = flow->pooled_memory + first.bytes;
}

static void emit_frame(void *context, waveform_frame *frame)
{
    frame_flow *flow = context;
    frame_entry *entry = flow->taken;
    frame->is_surveyed = frame->kind == FRAME_DATA && is_survey_due(flow, frame);
    if (flow->loans)
        lend(flow, entry);
    else
        give_codewords(entry, &entry->own, 0, flow->setup.wave->layout.max_codewords);
    queue_push(flow->entries_in_order, entry);
    attempts_begin(entry);
}

frame_emitter frame_flow_emitter(frame_flow *flow)
{
    return (frame_emitter){take_frame, emit_frame, flow};
}

void frame_flow_begin_run(frame_flow *flow, run_origin origin)
{
    flow->run = origin;
}

void frame_flow_end_run(frame_flow *flow)
{
    if (flow->setup.gpu) /* track may have been the last to use it. */
        frame_flow_fail(flow, card_failure(flow->setup.gpu));
    waveform_frame *frame = take_frame(flow);
    frame->kind = FRAME_BREAK;
    flow->taken->ends_run = true;
    batcher_begin_hurry(flow->setup.batcher); /* There may be no other run. Ends with this frame. */
    emit_frame(flow, frame);
}

void frame_flow_advance(frame_flow *flow, uint64_t position)
{
    if (flow->loans && position > flow->setup.lag_samples)
        frame_loans_await(flow->loans, position - flow->setup.lag_samples);
    flow->position = position;
}

void frame_flow_begin_hurry(frame_flow *flow)
{
    batcher_begin_hurry(flow->setup.batcher);
}

void frame_flow_end_hurry(frame_flow *flow)
{
    batcher_end_hurry(flow->setup.batcher);
}

/* For the puller. */

const settled_frame *frame_flow_oldest(frame_flow *flow)
{
    frame_entry *entry = flow->oldest;
    if (!entry)
        flow->oldest = entry = queue_try_pop(flow->entries_in_order);
    return entry && entry->settled ? &entry->item : NULL;
}

void frame_flow_recycle_oldest(frame_flow *flow)
{
    frame_entry *entry = atomic_exchange(&flow->oldest, NULL);
    if (entry->ends_run) {
        flow->n_runs_ended++;
        batcher_end_hurry(flow->setup.batcher);
    }
    if (flow->loans)
        frame_loans_return_oldest(flow->loans);
    queue_push_front(flow->free_entries, entry); /* A slow signal then touches only a few frames. */
}

uint64_t frame_flow_runs_ended(const frame_flow *flow)
{
    return flow->n_runs_ended;
}

/* Beginning and end. */

static void read_ring(const void *ring, uint64_t first_sample, size_t n_samples, float complex *out)
{
    sample_ring_convert(ring, first_sample, n_samples, out);
}

static qcrx_status make_entry(frame_flow *flow, frame_entry *entry)
{
    const open_waveform *wave = flow->setup.wave;
    waveform_frame *frame = wave->stages->create_frame(wave->state);
    entry->flow = flow;
    entry->item = (settled_frame){.frame = frame};
    if (!frame)
        return FAIL_OUT_OF_MEMORY();
    if (flow->loans)
        frame->input = (sample_reader){read_ring, flow->setup.ring};
    else
        TRY(codeword_store_create(&entry->own, wave, wave->layout.max_codewords));
    frame->codewords = entry->own.codewords;
    frame->n_codewords = 0;
    attempts_init(entry);
    return QCRX_OK;
}

static qcrx_status make_pools(frame_flow *flow)
{
    const frame_flow_setup *setup = &flow->setup;
    TRY(codeword_store_create(&flow->pool, setup->wave, setup->n_pooled_codewords));
    flow->pooled_memory = malloc(setup->n_pooled_bytes);
    flow->loans = frame_loans_create(
        setup->n_frames, (pool_amounts){setup->n_pooled_codewords, setup->n_pooled_bytes}, setup->batcher);
    return flow->pooled_memory && flow->loans ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

static qcrx_status make_entries(frame_flow *flow)
{
    const size_t n_frames = flow->setup.n_frames;
    flow->free_entries = queue_create(n_frames);
    flow->entries_in_order = queue_create(n_frames);
    if (!flow->free_entries || !flow->entries_in_order)
        return FAIL_OUT_OF_MEMORY();
    if (flow->setup.n_pooled_codewords > 0)
        TRY(make_pools(flow));
    for (size_t i = 0; i < n_frames; i++) {
        TRY(make_entry(flow, &flow->entries[i]));
        queue_push(flow->free_entries, &flow->entries[i]);
    }
    if (!flow->setup.gpu)
        return QCRX_OK;
    flow->weak = weak_frames_create(flow->setup.wave->layout.n_codes);
    return flow->weak ? card_symbols_create(&flow->on_card, flow->setup.gpu, n_frames) : FAIL_OUT_OF_MEMORY();
}

qcrx_status frame_flow_create(frame_flow **out, const frame_flow_setup *setup)
{
    frame_flow *flow = calloc(1, sizeof *flow + setup->n_frames * sizeof(frame_entry));
    if (!flow)
        return FAIL_OUT_OF_MEMORY();
    flow->setup = *setup;
    const qcrx_status status = make_entries(flow);
    if (status == QCRX_OK)
        *out = flow;
    else
        frame_flow_destroy(flow);
    return status;
}

void frame_flow_destroy(frame_flow *flow)
{
    if (!flow)
        return;
    for (frame_entry *entry = flow->entries; entry < flow->entries + flow->setup.n_frames; entry++) {
        if (entry->item.frame)
            flow->setup.wave->stages->destroy_frame(entry->item.frame);
        codeword_store_destroy(&entry->own);
    }
    codeword_store_destroy(&flow->pool);
    free(flow->pooled_memory);
    frame_loans_destroy(flow->loans);
    weak_frames_destroy(flow->weak);
    card_symbols_destroy(flow->on_card);
    queue_destroy(flow->free_entries);
    queue_destroy(flow->entries_in_order);
    free(flow);
}

/* For any thread. */

void frame_flow_fail(frame_flow *flow, qcrx_status status)
{
    if (!succeeds(&flow->failure, status))
        doorbell_ring(flow->setup.has_output);
}

void frame_flow_abandon(frame_flow *flow)
{
    flow->abandoned = true;
}

bool frame_flow_has_given_up(const frame_flow *flow)
{
    return flow->abandoned || has_failed(&flow->failure);
}

qcrx_status frame_flow_failure(const frame_flow *flow)
{
    return report_failure(&flow->failure);
}

size_t frame_flow_backlog(frame_flow *flow)
{
    return flow->setup.n_frames - queue_length(flow->free_entries);
}

double frame_flow_fill(frame_flow *flow)
{
    return 1 - (double)queue_length(flow->free_entries) / (double)flow->setup.n_frames;
}
