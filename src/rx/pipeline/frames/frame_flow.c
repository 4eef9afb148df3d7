/* A frame's way is this loop, cut into tasks wherever it would have to wait:
 *
 *     for attempt in 0 .. max_attempts - 1:
 *         if demap has nothing to offer: stop
 *         decode the codewords that are not good yet, unless hopeless      the last one back starts check
 *         if check passes: stop
 *     survey it, if that is due, and settle
 *
 * With the GPU front end, attempt 0 is demapped within its batch. A frame that fails it, or is surveyed, then
 * fetches its symbols, unless it is known to be merely weak. */
#include "rx/pipeline/frames/frame_flow.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/first_failure.h"
#include "base/queue.h"
#include "rx/dsp/card/card_stages.h"
#include "rx/dsp/demod/decodability.h"
#include "rx/pipeline/frames/card_symbols.h"
#include "rx/pipeline/frames/frame_loans.h"
#include "rx/pipeline/frames/weak_frames.h"

/* A survey costs as much as two or three frames, so there is one only when both of these have passed. */
enum { SURVEY_FRAMES = 64 };
static const double SURVEY_S = 1;

static const float HOPELESS_SHORTFALL_DB = 2;

typedef struct {
    waveform_codeword *codewords;
    codeword_history *history;
    int8_t *llr; /* These two hold the parts of all the codewords. */
    uint8_t *messages;
} codeword_store;

/* A frame and its place in the flow. One stage owns it at a time. */
typedef struct {
    frame_flow *flow;
    settled_frame item;
    codeword_store own; /* Empty if frames borrow. */
    task task;
    decode_request request;
    unsigned attempt;
    size_t n_card_symbols;
    weak_frame weakness;
    bool ends_run;
    atomic_bool settled;
} frame_entry;

struct frame_flow {
    frame_flow_setup setup;
    card_symbols *on_card; /* These two are NULL without the GPU front end. */
    weak_frames *weak;
    frame_loans *loans; /* NULL unless frames borrow. */
    codeword_store pool;
    uint8_t *pooled_memory;
    uint64_t position; /* These two are the scheduler's. */
    run_origin run;
    queue *free_entries, *entries_in_order;
    frame_entry *taken;            /* By track, and not yet emitted. */
    _Atomic(frame_entry *) oldest; /* Out of entries_in_order already. NULL until the puller has looked. */
    uint64_t n_runs_ended;
    struct {
        size_t n_frames_to_go;
        uint64_t sample;
    } next_survey; /* For track. */
    first_failure failure;
    atomic_bool abandoned;
    frame_entry entries[];
};

/* On the workers. */

static void fetch_unless_weak(void *owner);

static bool falls_far_short(const waveform_frame *frame)
{
    return frame->esn0_db < frame->needed_esn0_db - HOPELESS_SHORTFALL_DB;
}

/* The puller sets `oldest` and then reads `settled`; this does the reverse, so one of them sees the other. */
static void settle(frame_entry *entry)
{
    frame_flow *flow = entry->flow;
    weak_frames_give_verdict(flow->weak, &entry->weakness, false, fetch_unless_weak);
    entry->item.was_abandoned = frame_flow_has_given_up(flow);
    entry->settled = true;
    const frame_entry *oldest = flow->oldest;
    if (!oldest || oldest == entry)
        doorbell_ring(flow->setup.has_output);
}

static void finish(frame_entry *entry, const workbench *bench)
{
    const frame_flow_setup *setup = &entry->flow->setup;
    if (entry->item.frame->is_surveyed && !entry->flow->abandoned) {
        const double began_s = stage_begin(setup->board);
        setup->wave->stages->survey(setup->wave->state, bench->scratch, entry->item.frame);
        stage_end(setup->board, STAGE_DEMAP, began_s);
    }
    settle(entry);
}

static void check(void *argument, const workbench *bench);

static void give_up(void *argument, const workbench *bench)
{
    (void)bench;
    frame_entry *entry = argument;
    frame_flow_fail(entry->flow, batcher_failure(entry->flow->setup.batcher));
    settle(entry);
}

/* On the batcher's thread, or a worker's if there was nothing to decode. */
static void on_decoded(void *owner, bool lost, bool wakes_worker)
{
    frame_entry *entry = owner;
    entry->task.run = lost ? give_up : check;
    /* Urgent, as it frees a frame. */
    (wakes_worker ? worker_pool_add_urgent : worker_pool_add_quietly)(entry->flow->setup.workers,
                                                                      &entry->task);
}

/* Returns how many are due. A decoding that fails runs every iteration, at the cost of many good frames. */
static size_t choose_codewords(const frame_entry *entry)
{
    const waveform_frame *frame = entry->item.frame;
    size_t n_due = 0;
    for (waveform_codeword *codeword = frame->codewords; codeword < frame->codewords + frame->n_codewords;
         codeword++) {
        const qcrx_code *code = entry->flow->setup.wave->layout.codes[codeword->code];
        codeword->is_due = !codeword->good && !is_undecodable(code, codeword->llr);
        n_due += codeword->is_due;
        if (codeword->good || codeword->is_due)
            continue;
        memset(codeword->message, 0, bytes_for_bits(qcrx_code_message_bits(code)));
        codeword->decoded = (qcrx_frame_result){0};
    }
    return n_due;
}

static void note_esn0(frame_entry *entry)
{
    const waveform_frame *frame = entry->item.frame;
    for (size_t i = 0; i < frame->n_codewords; i++)
        if (!frame->codewords[i].good)
            entry->item.history[i].esn0_db = frame->esn0_db;
}

static size_t index_of(const frame_entry *entry)
{
    return (size_t)(entry - entry->flow->entries);
}

static bool starts_on_card(const frame_entry *entry)
{
    return entry->flow->on_card && !entry->item.frame->stays_on_host;
}

/* These two are on the batcher's threads. */

static void describe_to_card(void *owner, demap_job *job)
{
    frame_entry *entry = owner;
    const open_waveform *wave = entry->flow->setup.wave;
    wave->stages->on_card->describe(wave->state, entry->item.frame, job);
    job->symbols = card_symbols_of(entry->flow->on_card, index_of(entry));
    entry->n_card_symbols = job->frame.n_symbols;
}

static void conclude_from_card(void *owner, const demap_report *report)
{
    frame_entry *entry = owner;
    const open_waveform *wave = entry->flow->setup.wave;
    wave->stages->on_card->conclude(wave->state, entry->item.frame, report);
    if (report && report->is_undecodable) {
        entry->own.codewords->decoded = (qcrx_frame_result){0};
        if (falls_far_short(entry->item.frame))
            weak_frames_add(entry->flow->weak, &entry->weakness, entry->own.codewords->code,
                            entry->item.frame->esn0_db);
    }
    note_esn0(entry);
    entry->request.describe = NULL;
}

static void demap(void *argument, const workbench *bench)
{
    frame_entry *entry = argument;
    const frame_flow_setup *setup = &entry->flow->setup;
    const open_waveform *wave = setup->wave;
    waveform_frame *frame = entry->item.frame;
    const double began_s = stage_begin(setup->board);
    const bool has_offer = wave->stages->demap(wave->state, bench->scratch, frame, entry->attempt);
    const size_t n_due = has_offer ? choose_codewords(entry) : 0;
    stage_end(setup->board, STAGE_DEMAP, began_s);

    note_esn0(entry);
    weak_frames_give_verdict(entry->flow->weak, &entry->weakness, !has_offer && falls_far_short(frame),
                             fetch_unless_weak);
    if (!has_offer || entry->flow->abandoned)
        finish(entry, bench);
    else if (n_due > 0)
        batcher_add(setup->batcher, &entry->request);
    else
        on_decoded(entry, false, true);
}

static void go_on(frame_entry *entry, const workbench *bench)
{
    if (!entry->item.frame->good && ++entry->attempt < entry->flow->setup.wave->layout.max_attempts)
        demap(entry, bench);
    else
        finish(entry, bench);
}

static void fetch_and_go_on(void *argument, const workbench *bench)
{
    frame_entry *entry = argument;
    frame_flow *flow = entry->flow;
    const size_t n_symbols =
        MIN(entry->n_card_symbols, entry->item.frame->good ? SURVEY_MAX_SYMBOLS : SIZE_MAX);
    const qcrx_status status =
        card_symbols_fetch(flow->on_card, index_of(entry), n_symbols, flow->setup.wave, entry->item.frame);
    frame_flow_fail(flow, status);
    note_esn0(entry);
    if (status == QCRX_OK)
        go_on(entry, bench);
    else
        settle(entry);
}

static void fetch_unless_weak(void *owner)
{
    frame_entry *entry = owner;
    entry->item.is_merely_weak = entry->weakness.is_merely_weak && !entry->item.frame->is_surveyed;
    /* As a task that wakes another worker, since the rest of the batch waits for this one. */
    entry->task.run = fetch_and_go_on;
    if (entry->item.is_merely_weak)
        settle(entry);
    else
        worker_pool_add_urgent(entry->flow->setup.workers, &entry->task);
}

static void check(void *argument, const workbench *bench)
{
    frame_entry *entry = argument;
    const frame_flow_setup *setup = &entry->flow->setup;
    const open_waveform *wave = setup->wave;
    waveform_frame *frame = entry->item.frame;
    for (size_t i = 0; i < frame->n_codewords; i++) {
        if (frame->codewords[i].good)
            continue;
        entry->item.history[i].n_attempts++;
        entry->item.history[i].n_iterations += frame->codewords[i].decoded.n_iterations;
    }
    const double began_s = stage_begin(setup->board);
    frame->good = wave->stages->check(wave->state, bench->scratch, frame);
    stage_end(setup->board, STAGE_CHECK, began_s);
    entry->item.was_checked = true;
    entry->item.was_retried = entry->attempt > 0;
    if (entry->attempt > 0 || !starts_on_card(entry) || (frame->good && !frame->is_surveyed))
        go_on(entry, bench);
    else if (!weak_frames_park(entry->flow->weak, &entry->weakness))
        fetch_unless_weak(entry);
}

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
    entry->attempt = 0;
    entry->ends_run = entry->item.was_checked = entry->item.was_retried = entry->item.is_merely_weak = false;
    entry->weakness = (weak_frame){.owner = entry};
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
    const bool has_data = frame->kind == FRAME_DATA;
    frame->is_surveyed = has_data && is_survey_due(flow, frame);
    if (flow->loans)
        lend(flow, entry);
    else
        give_codewords(entry, &entry->own, 0, flow->setup.wave->layout.max_codewords);
    entry->task.run = demap;
    queue_push(flow->entries_in_order, entry);
    if (!has_data) {
        settle(entry);
    } else if (starts_on_card(entry)) {
        entry->request.describe = describe_to_card;
        batcher_add(flow->setup.batcher, &entry->request);
    } else { /* Behind the blocks, it would hold its samples until they had left the cache. */
        worker_pool_add_urgent(flow->setup.workers, &entry->task);
    }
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

static qcrx_status make_store(codeword_store *store, const open_waveform *wave, size_t n_codewords)
{
    *store = (codeword_store){
        .codewords = calloc(n_codewords, sizeof *store->codewords),
        .history = calloc(n_codewords, sizeof *store->history),
        .llr = malloc(n_codewords * wave->max_sent_bits),
        .messages = malloc(n_codewords * wave->max_message_bytes),
    };
    if (!store->codewords || !store->history || !store->llr || !store->messages)
        return FAIL_OUT_OF_MEMORY();
    for (size_t i = 0; i < n_codewords; i++) {
        store->codewords[i].llr = store->llr + i * wave->max_sent_bits;
        store->codewords[i].message = store->messages + i * wave->max_message_bytes;
    }
    return QCRX_OK;
}

static void free_store(codeword_store *store)
{
    free(store->codewords);
    free(store->history);
    free(store->llr);
    free(store->messages);
}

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
        TRY(make_store(&entry->own, wave, wave->layout.max_codewords));
    frame->codewords = entry->own.codewords;
    frame->n_codewords = 0;
    entry->task.argument = entry;
    entry->request = (decode_request){
        .frame = frame, .conclude = conclude_from_card, .on_done = on_decoded, .owner = entry};
    return QCRX_OK;
}

static qcrx_status make_pools(frame_flow *flow)
{
    const frame_flow_setup *setup = &flow->setup;
    TRY(make_store(&flow->pool, setup->wave, setup->n_pooled_codewords));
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
        free_store(&entry->own);
    }
    free_store(&flow->pool);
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
