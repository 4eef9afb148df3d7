#include "rx/pipeline/frames/attempts.h"

#include <string.h>

#include "base/arith.h"
#include "rx/dsp/card/card_stages.h"
#include "rx/dsp/demod/decodability.h"

static const float HOPELESS_SHORTFALL_DB = 2;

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

void attempts_init(frame_entry *entry)
{
    entry->task.argument = entry;
    entry->request = (decode_request){
        .frame = entry->item.frame, .conclude = conclude_from_card, .on_done = on_decoded, .owner = entry};
}

void attempts_begin(frame_entry *entry)
{
    const frame_flow *flow = entry->flow;
    entry->attempt = 0;
    entry->item.was_checked = entry->item.was_retried = entry->item.is_merely_weak = false;
    entry->weakness = (weak_frame){.owner = entry};
    entry->task.run = demap;
    if (entry->item.frame->kind != FRAME_DATA) {
        settle(entry);
    } else if (starts_on_card(entry)) {
        entry->request.describe = describe_to_card;
        batcher_add(flow->setup.batcher, &entry->request);
    } else { /* Behind the blocks, it would hold its samples until they had left the cache. */
        worker_pool_add_urgent(flow->setup.workers, &entry->task);
    }
}
