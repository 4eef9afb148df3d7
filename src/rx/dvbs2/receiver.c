/* The DVB-S2 waveform: its stages, put together. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "ldpc/shared_code.h"
#include "rx/dsp/card/card_stages.h"
#include "rx/dvbs2/demap/attempts.h"
#include "rx/dvbs2/demap/post_mortem.h"
#include "rx/dvbs2/options.h"
#include "rx/dvbs2/scrambling/descramblers.h"
#include "rx/dvbs2/stream/bit_layer.h"
#include "rx/dvbs2/sync/frame_sync.h"
#include "rx/dvbs2/sync/header_spotter.h"
#include "rx/dvbs2/vlsnr/demap.h"

typedef struct {
    front_end *front;
    frame_sync sync;
    gold_scout *scout;
    descramblers descramblers;
    bool lacks_descrambler; /* That for the code in use could not be made. */
    vlsnr_chain vlsnr;
    dvbs2_bit_layer *bit_layer;
    qcrx_code *codes[DVBS2_N_CODES];
    post_mortem failures;
    reception_fault fault; /* As the bit layer saw the latest frame. */

    /* With the GPU front end. */
    card_filter *filter;
    header_spotter *spotter;
} dvbs2_receiver;

typedef struct {
    void *front;
    dvbs2_workbench bench;
} dvbs2_scratch;

static void destroy(void *state)
{
    dvbs2_receiver *receiver = state;
    if (!receiver)
        return;
    for (size_t i = 0; i < DVBS2_N_CODES; i++)
        qcrx_code_close(receiver->codes[i]);
    header_spotter_destroy(receiver->spotter);
    dvbs2_bit_layer_destroy(receiver->bit_layer);
    descramblers_release(&receiver->descramblers);
    gold_scout_destroy(receiver->scout);
    vlsnr_chain_close(&receiver->vlsnr);
    front_end_destroy(receiver->front);
    free(receiver);
}

static qcrx_status create_parts(dvbs2_receiver *receiver, const waveform_options *options,
                                waveform_layout *layout)
{
    static const double rolloffs[] = {0.05, 0.1, 0.15, 0.2, 0.25, 0.35};
    const dvbs2_options own = dvbs2_options_of(options);
    const front_end_settings settings = {
        .carrier = {.rolloffs = rolloffs,
                    .n_rolloffs = COUNT_OF(rolloffs),
                    .removes_dc = true,
                    .balances_iq = true,
                    .preambles = vlsnr_chain_finder(&receiver->vlsnr)},
        .max_kept_symbols =
            FRAME_SYNC_MAX_KEPT + (own.gold_rule == GOLD_AWAITED ? GOLD_SCOUT_MAX_WAIT_SYMBOLS : 0),
    };
    TRY(front_end_create(&receiver->front, options, &settings, layout));
    TRY(gold_scout_create(&receiver->scout, options));
    TRY(vlsnr_chain_open(&receiver->vlsnr, receiver->front, receiver->scout));
    frame_sync_init(&receiver->sync, receiver->front, receiver->scout, &receiver->vlsnr, options->log);
    TRY(descramblers_choose(&receiver->descramblers, own.gold_code));
    TRY(dvbs2_bit_layer_create(&receiver->bit_layer, options));
    for (unsigned i = 0; i < DVBS2_N_CODES; i++) {
        if (options->shared_codes)
            receiver->codes[i] = ldpc_code_retain(options->shared_codes[i]);
        else
            TRY(qcrx_code_open(&receiver->codes[i], dvbs2_code_name(i), NULL));
    }
    return QCRX_OK;
}

static qcrx_status create(void **state, const waveform_options *options, waveform_layout *layout)
{
    *state = NULL;
    dvbs2_receiver *receiver = calloc(1, sizeof *receiver);
    if (!receiver)
        return FAIL_OUT_OF_MEMORY();
    *layout = (waveform_layout){.codes = (const qcrx_code *const *)receiver->codes,
                                .n_codes = DVBS2_N_CODES,
                                .frame_bytes = sizeof(dvbs2_frame),
                                .max_codewords = 1,
                                .max_attempts = DVBS2_ATTEMPTS,
                                .joins_packets = dvbs2_options_of(options).payload == DVBS2_PAYLOAD_TS};
    const qcrx_status status = create_parts(receiver, options, layout);
    if (status == QCRX_OK)
        *state = receiver;
    else
        destroy(receiver);
    return status;
}

static void destroy_scratch(void *scratch)
{
    dvbs2_scratch *parts = scratch;
    if (!parts)
        return;
    front_end_destroy_scratch(parts->front);
    demodulator_destroy(parts->bench.demodulating);
    corrector_destroy(parts->bench.correcting);
    free(parts);
}

static void *create_scratch(const void *state)
{
    const dvbs2_receiver *receiver = state;
    dvbs2_scratch *parts = malloc(sizeof *parts);
    if (!parts)
        return NULL;
    const size_t max_symbols = DVBS2_MAX_FRAME_SYMBOLS + DVBS2_HEADER_SYMBOLS;
    parts->front = front_end_create_scratch(receiver->front);
    parts->bench = (dvbs2_workbench){NULL, dvbs2_demap_scratch_create(),
                                     corrector_create(front_end_ffts(receiver->front), max_symbols)};
    if (parts->front && parts->bench.demodulating && parts->bench.correcting)
        return parts;
    destroy_scratch(parts);
    return NULL;
}

static waveform_block *create_block(const void *state)
{
    return front_end_create_block(((const dvbs2_receiver *)state)->front);
}

static waveform_frame *create_frame(const void *state)
{
    (void)state;
    dvbs2_frame *frame = calloc(1, sizeof *frame);
    return frame ? &frame->base : NULL;
}

static void destroy_frame(waveform_frame *frame)
{
    free(frame);
}

static qcrx_status tune(void *state, const sample_span *span, tune_result *result)
{
    dvbs2_receiver *receiver = state;
    if (span->begins_signal)
        frame_sync_forget(&receiver->sync);
    return front_end_tune(receiver->front, span, result);
}

static void front(const void *state, void *scratch, waveform_block *block)
{
    front_end_filter(((const dvbs2_receiver *)state)->front, ((dvbs2_scratch *)scratch)->front, block);
}

/* Passes frames on, each with the tables for its scrambling code. */
typedef struct {
    dvbs2_receiver *receiver;
    const frame_emitter *next;
} frame_outfitter;

static waveform_frame *take_frame(void *context)
{
    const frame_emitter *next = ((const frame_outfitter *)context)->next;
    return next->take(next->context);
}

static void outfit_frame(void *context, waveform_frame *frame)
{
    const frame_outfitter *outfitter = context;
    dvbs2_receiver *receiver = outfitter->receiver;
    dvbs2_frame *whole = (dvbs2_frame *)frame;
    if (frame->kind == FRAME_DATA) {
        const bool fails = descramblers_choose(&receiver->descramblers, whole->gold.code) != QCRX_OK;
        if (fails && !receiver->lacks_descrambler)
            log_line(&receiver->sync.log, "cannot change to Gold code %u: %s", whole->gold.code,
                     qcrx_last_error());
        receiver->lacks_descrambler = fails;
        whole->descrambler = receiver->descramblers.newest;
    }
    outfitter->next->emit(outfitter->next->context, frame);
}

static void track(void *state, waveform_block *block, const frame_emitter *frames, track_result *result)
{
    dvbs2_receiver *receiver = state;
    const frame_emitter outfitted = {take_frame, outfit_frame, &(frame_outfitter){receiver, frames}};
    frame_sync_track(&receiver->sync, block, &outfitted, result);
}

static const dvbs2_workbench *bench_for(dvbs2_scratch *scratch, const dvbs2_frame *frame)
{
    scratch->bench.tables = frame->descrambler->demapper;
    return &scratch->bench;
}

static void begin_attempts(const dvbs2_receiver *receiver, dvbs2_frame *frame)
{
    frame->code = receiver->codes[frame->mode.code];
    frame->base.needed_esn0_db = frame->mode.ideal_esn0_db;
    dvbs2_describe_mode(frame->base.mode, sizeof frame->base.mode, &frame->mode);
    frame->demodulator_attempt = 0;
    frame->step = STEP_AS_RECEIVED;
    frame->glance = GLANCE_NOT_TAKEN;
    frame->cfo_refinement_hz = 0;
    frame->is_refitted = frame->is_corrected = false;
    frame->base.n_codewords = 1;
    frame->base.codewords->code = frame->mode.code;
}

static bool demap(const void *state, void *scratch, waveform_frame *frame, unsigned attempt)
{
    const dvbs2_receiver *receiver = state;
    dvbs2_frame *whole = (dvbs2_frame *)frame;
    if (attempt == 0) {
        begin_attempts(receiver, whole);
        dvbs2_interpolate(whole);
    }
    if (whole->mode.vlsnr)
        return vlsnr_attempt(bench_for(scratch, whole), whole, attempt);
    const bool has_offer = dvbs2_attempt(bench_for(scratch, whole), whole, attempt);
    if (has_offer)
        post_mortem_correct_esn0(whole);
    return has_offer;
}

static bool check(const void *state, void *scratch, waveform_frame *frame)
{
    (void)scratch;
    dvbs2_frame *whole = (dvbs2_frame *)frame;
    waveform_codeword *codeword = frame->codewords;
    const qcrx_code *code = ((const dvbs2_receiver *)state)->codes[codeword->code];
    const size_t n_shortened = dvbs2_shortened_bits(&whole->mode);
    codeword->good = dvbs2_check(bch_code_for(whole->mode.n_code_bits, whole->mode.bch_errors),
                                 qcrx_code_message_bits(code) - n_shortened,
                                 codeword->message + n_shortened / 8, codeword->decoded, &whole->bbframe);
    whole->bbframe.modcod = whole->mode.modcod;
    return codeword->good;
}

static void survey(const void *state, void *scratch, waveform_frame *frame)
{
    (void)state;
    dvbs2_survey(bench_for(scratch, (dvbs2_frame *)frame), (dvbs2_frame *)frame);
}

static void deframe(void *state, const waveform_frame *frame, const packet_writer *packets,
                    deframe_counters *counters)
{
    dvbs2_receiver *receiver = state;
    const dvbs2_frame *whole = (const dvbs2_frame *)frame;
    if (frame->kind == FRAME_DATA) {
        descramblers_note_leaving(&receiver->descramblers, whole);
        receiver->fault = dvbs2_deframe(receiver->bit_layer, &whole->bbframe, packets, counters);
    } else {
        receiver->fault =
            dvbs2_deframe_loss(receiver->bit_layer, (frame_loss){.is_break = true}, packets, counters);
        receiver->failures.has_decoded = false;
    }
}

static reception_fault diagnose(void *state, const waveform_frame *frame)
{
    dvbs2_receiver *receiver = state;
    if (receiver->fault == FAULT_UNDECODABLE)
        return post_mortem_examine(&receiver->failures, (const dvbs2_frame *)frame);
    post_mortem_note_decoded(&receiver->failures);
    return receiver->fault;
}

static void explain(const void *state, reception_fault fault, char *text, size_t capacity)
{
    const dvbs2_receiver *receiver = state;
    if (fault == FAULT_UNDECODABLE)
        post_mortem_explain(&receiver->failures, text, capacity);
    else
        dvbs2_bit_layer_explain(receiver->bit_layer, fault, text, capacity);
}

/* On the card. */

static qcrx_status open_card(void *state, const card_plan *plan, card_filter **filter)
{
    dvbs2_receiver *receiver = state;
    TRY(front_end_open_card(receiver->front, plan, &receiver->filter));
    *filter = receiver->filter;
    TRY(header_spotter_create(&receiver->spotter, plan));
    return descramblers_open_card(&receiver->descramblers, plan->gpu);
}

static void front_on_card(void *state, const card_group *group)
{
    dvbs2_receiver *receiver = state;
    header_hypothesis carrier;
    const bool is_locked = frame_sync_expects(&receiver->sync, &carrier);
    const filled_pages pages =
        card_filter_begin(receiver->filter, group, is_locked ? SPOTTER_EDGE_PERIODS : BLOCK_MAX_PERIODS);
    if (is_locked)
        header_spotter_enqueue(receiver->spotter, group, pages, &carrier);
    card_filter_end(receiver->filter, group);
}

static void describe(const void *state, waveform_frame *frame, demap_job *job)
{
    const dvbs2_receiver *receiver = state;
    dvbs2_frame *whole = (dvbs2_frame *)frame;
    begin_attempts(receiver, whole);
    dvbs2_describe_job(whole->descrambler->card_demapper, whole, job);
    demap_job_place(job, &whole->timing, card_filter_table(receiver->filter));
}

static void conclude(const void *state, waveform_frame *frame, const demap_report *report)
{
    (void)state;
    dvbs2_frame *whole = (dvbs2_frame *)frame;
    frame_timing_release(&whole->timing);
    if (report)
        dvbs2_take_report(whole, report);
}

static void take_symbols(const void *state, waveform_frame *frame, const float complex *symbols,
                         size_t n_symbols)
{
    (void)state;
    dvbs2_frame *whole = (dvbs2_frame *)frame;
    memcpy(whole->symbols, symbols, n_symbols * sizeof *symbols);
    if (!frame->good)
        post_mortem_correct_esn0(whole);
}

static const card_stages stages_on_card = {
    .open = open_card,
    .front = front_on_card,
    .describe = describe,
    .conclude = conclude,
    .take_symbols = take_symbols,
};

const waveform dvbs2_waveform = {
    .name = "dvbs2",
    .on_card = &stages_on_card,
    .is_continuous = true,
    .create = create,
    .destroy = destroy,
    .create_scratch = create_scratch,
    .destroy_scratch = destroy_scratch,
    .create_block = create_block,
    .destroy_block = front_end_destroy_block,
    .create_frame = create_frame,
    .destroy_frame = destroy_frame,
    .tune = tune,
    .front = front,
    .track = track,
    .demap = demap,
    .check = check,
    .survey = survey,
    .deframe = deframe,
    .diagnose = diagnose,
    .explain = explain,
};
