/* Wi-Fi's stages. Frames come from many senders, so nothing is carried from one to the next.
 *
 *     front     finds a block's frames, and reads their headers
 *     track     puts the headers in order, and emits each once its frame's samples have all come
 *     demap     tunes to the frame in the input's own samples, and demodulates it */
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/wifi/bits/output.h"
#include "rx/wifi/demod/demodulator.h"
#include "rx/wifi/options.h"
#include "rx/wifi/sync/header_queue.h"

enum { MAX_READ_SAMPLES = WIFI_MAX_FRAME_SAMPLES + WIFI_DEMOD_MARGIN };

static const double ON_AIR_S = 1; /* The status shows a lock for so long after a frame. */

typedef struct {
    wifi_channel channel;
    frontend_choice frontend;
    wifi_tuner *tuner;
    wifi_codes codes;

    uint64_t run_first; /* From tune. */

    /* For track. */
    header_queue *waiting;
    uint64_t on_air_until;

    wifi_output *output; /* For deframe. */
} wifi_receiver;

typedef struct {
    wifi_tuner_scratch *tuner;
    wifi_search *search;
    wifi_demodulator *demodulator;
    int8_t *known_signs;
} wifi_scratch;

typedef struct {
    waveform_block base;
    size_t n_headers;
    wifi_header headers[];
} wifi_block;

typedef struct {
    waveform_frame base;
    frame_place place;
    wifi_reception reception;
    wifi_demod_history history;
    unsigned first_attempt; /* With the reception's present count of symbols. */
    bool has_other_count;
    wifi_ppdu with_other_count;
} wifi_frame;

static double subchannel_step(const wifi_receiver *rx)
{
    return wifi_channel_step(&rx->channel, WIFI_20_MHZ);
}

static size_t block_bytes(const wifi_receiver *rx)
{
    return sizeof(wifi_block) + wifi_max_headers(&rx->channel) * sizeof(wifi_header);
}

static void destroy(void *state)
{
    wifi_receiver *rx = state;
    if (!rx)
        return;
    wifi_output_destroy(rx->output);
    header_queue_destroy(rx->waiting);
    wifi_tuner_destroy(rx->tuner);
    wifi_codes_close(&rx->codes);
    free(rx);
}

/* The frame that needs the most codewords and memory: HE in its densest mode, for as long as L-SIG allows. */
static wifi_ppdu largest_frame(wifi_width width)
{
    wifi_ppdu ppdu = {.format = WIFI_HE,
                      .width = width,
                      .mcs = wifi_n_mcs(WIFI_HE, width, true) - 1,
                      .guard = WIFI_GUARD,
                      .he_ltf_size = 2,
                      .is_ldpc = true,
                      .is_ampdu = true,
                      .lsig_length = 4093,
                      .last_quarters = 4};
    wifi_ppdu_from_header(&ppdu);
    return ppdu;
}

static qcrx_status prepare(wifi_receiver *rx, const waveform_options *options, waveform_layout *layout)
{
    TRY(wifi_channel_plan(&rx->channel, options->sample_rate_hz, options->frequency_offset_hz,
                          wifi_options_of(options)->bandwidth_mhz));
    rx->frontend = options->frontend == FRONTEND_LIQUID ? FRONTEND_LIQUID : FRONTEND_FAST;
    rx->tuner = wifi_tuner_create(&rx->channel, rx->frontend);
    rx->waiting = header_queue_create(&rx->channel, divide_up(MAX_READ_SAMPLES, WIFI_BLOCK_SAMPLES) + 3);
    rx->output = wifi_output_create(options);
    if (!rx->tuner || !rx->waiting || !rx->output)
        return FAIL_OUT_OF_MEMORY();
    const tune_result cut = wifi_tuner_cut(rx->tuner);
    const wifi_ppdu largest = largest_frame(rx->channel.width);
    *layout = (waveform_layout){
        .max_block_samples = cut.overlap_before + cut.block_samples + cut.overlap_after,
        .block_bytes = block_bytes(rx),
        .frame_bytes = sizeof(wifi_frame),
        .max_borrowed_samples = (size_t)(MAX_READ_SAMPLES * subchannel_step(rx)) + 2 * cut.overlap_before,
        .max_borrowed_bytes = wifi_psdu_bytes(&largest),
        .max_attempts = 2 * WIFI_DEMOD_ATTEMPTS,
    };
    TRY(wifi_codes_open(&rx->codes, options, layout));
    layout->max_codewords = wifi_count_codewords(&largest);
    return QCRX_OK;
}

static qcrx_status create(void **state, const waveform_options *options, waveform_layout *layout)
{
    *state = calloc(1, sizeof(wifi_receiver));
    const qcrx_status status = *state ? prepare(*state, options, layout) : FAIL_OUT_OF_MEMORY();
    if (status != QCRX_OK) {
        destroy(*state);
        *state = NULL;
    }
    return status;
}

static void destroy_scratch(void *memory)
{
    wifi_scratch *scratch = memory;
    wifi_tuner_destroy_scratch(scratch->tuner);
    wifi_search_destroy(scratch->search);
    wifi_demodulator_destroy(scratch->demodulator);
    free(scratch->known_signs);
    free(scratch);
}

static void *create_scratch(const void *state)
{
    const wifi_receiver *rx = state;
    wifi_scratch *scratch = malloc(sizeof *scratch);
    if (!scratch)
        return NULL;
    *scratch = (wifi_scratch){
        .tuner = wifi_tuner_create_scratch(rx->tuner),
        .search = wifi_search_create(&rx->channel, wifi_tuner_ffts(rx->tuner)),
        .demodulator = wifi_demodulator_create(rx->channel.width),
        .known_signs = malloc(WIFI_MAX_CODED_BITS),
    };
    if (scratch->tuner && scratch->search && scratch->demodulator && scratch->known_signs)
        return scratch;
    destroy_scratch(scratch);
    return NULL;
}

static waveform_block *create_block(const void *state)
{
    return calloc(1, block_bytes(state));
}

static void destroy_block(waveform_block *block)
{
    free(block);
}

static waveform_frame *create_frame(const void *state)
{
    (void)state;
    return calloc(1, sizeof(wifi_frame));
}

static void destroy_frame(waveform_frame *frame)
{
    free(frame);
}

static qcrx_status tune(void *state, const sample_span *span, tune_result *result)
{
    wifi_receiver *rx = state;
    rx->run_first = span->first_sample;
    *result = wifi_tuner_cut(rx->tuner);
    return QCRX_OK;
}

static void front(const void *state, void *memory, waveform_block *base)
{
    const wifi_receiver *rx = state;
    const wifi_scratch *scratch = memory;
    wifi_block *block = (wifi_block *)base;
    const subchannel_block tuned = wifi_tune_block(scratch->tuner, &base->span);
    block->n_headers =
        wifi_search_block(scratch->search, &tuned, base->span.first_sample == rx->run_first, block->headers);
}

/* The input sample at which all that is of use in a frame has come. */
static double end_of(const wifi_receiver *rx, const wifi_header *header)
{
    const unsigned n_samples = header->kind == WIFI_KIND_RECEIVABLE ? header->ppdu.n_samples : WIFI_L_SIG_END;
    return (header->start + n_samples) * subchannel_step(rx);
}

/* HT does not signal LDPC's extra symbol. Where L-SIG and the rule disagree on it, L-SIG is tried first. */
static void plan_demapping(wifi_frame *frame)
{
    wifi_ppdu *ppdu = &frame->reception.ppdu;
    frame->with_other_count = *ppdu;
    frame->has_other_count = wifi_ppdu_follow_lsig(ppdu);
    frame->first_attempt = 0;
    frame->place.n_samples = MAX(ppdu->n_samples, frame->with_other_count.n_samples) + WIFI_DEMOD_MARGIN;
    frame->base.n_borrowed_codewords = wifi_count_codewords(ppdu);
    frame->base.n_borrowed_bytes = MAX(wifi_psdu_bytes(ppdu), wifi_psdu_bytes(&frame->with_other_count));
}

static void emit(const wifi_receiver *rx, const wifi_header *header, uint64_t readable_end,
                 const frame_emitter *frames)
{
    wifi_frame *frame = (wifi_frame *)frames->take(frames->context);
    const double start = header->start * subchannel_step(rx), slack = WIFI_GUARD * subchannel_step(rx);
    frame->base.kind = FRAME_DATA;
    frame->base.first_sample = (uint64_t)llround(fmax(start, (double)rx->run_first));
    frame->base.cfo_hz = header->cfo_hz;
    frame->base.tentative = header->is_doubtful || header->kind != WIFI_KIND_RECEIVABLE;
    frame->place = (frame_place){.width = header->ppdu.width,
                                 .start = header->start,
                                 .offset_hz = header->offset_hz + header->cfo_hz,
                                 .level = header->level,
                                 .first_readable = rx->run_first,
                                 .readable_end = readable_end};
    frame->reception = (wifi_reception){
        .kind = header->kind,
        .ppdu = header->ppdu,
        .is_cut = start + slack < (double)rx->run_first || end_of(rx, header) - slack > (double)readable_end,
        .offset_hz = header->offset_hz,
        .signal_dbfs = 10 * log10f(header->power) - 20 * log10f(header->level.gain),
    };
    if (header->kind == WIFI_KIND_RECEIVABLE)
        plan_demapping(frame);
    frames->emit(frames->context, &frame->base);
}

static void track(void *state, waveform_block *base, const frame_emitter *frames, track_result *result)
{
    wifi_receiver *rx = state;
    const wifi_block *block = (const wifi_block *)base;
    const uint64_t end = base->span.first_sample + base->span.n_samples;
    for (size_t i = 0; i < block->n_headers; i++)
        header_queue_add(rx->waiting, &block->headers[i]);
    if (block->n_headers > 0)
        rx->on_air_until = end + (uint64_t)(ON_AIR_S * rx->channel.sample_rate_hz);

    const double margin = (double)wifi_tuner_cut(rx->tuner).overlap_before;
    for (const wifi_header *header; (header = header_queue_first(rx->waiting)) &&
                                    (base->span.ends_run || end_of(rx, header) + margin <= (double)end);) {
        emit(rx, header, end, frames);
        header_queue_drop_first(rx->waiting);
    }
    *result = (track_result){
        .locked = end < rx->on_air_until, .symbol_rate_hz = NAN, .rolloff = NAN, .frontend = rx->frontend};
}

static const int8_t *demodulate(const wifi_receiver *rx, const wifi_scratch *scratch, wifi_frame *frame,
                                unsigned attempt)
{
    wifi_reception *reception = &frame->reception;
    if (attempt == WIFI_DEMOD_ATTEMPTS || (attempt > 0 && frame->history.is_hopeless))
        return NULL;
    const tuned_frame tuned = wifi_tune_frame(scratch->tuner, &frame->base.input, &frame->place);
    wifi_demod_input input = {.ppdu = &reception->ppdu, .samples = tuned.samples, .cfo_hz = tuned.cfo_hz};
    if (attempt > 0) {
        input.n_known = wifi_psdu_known_bits(reception->psdu, &rx->codes, &frame->base, scratch->known_signs);
        input.known_signs = scratch->known_signs;
    }
    const int8_t *llr = wifi_demodulate(scratch->demodulator, &input, attempt, &frame->history, &frame->base);
    if (llr) /* The demodulator knows only what the mixer left. */
        frame->base.cfo_hz += frame->place.offset_hz - reception->offset_hz - tuned.cfo_hz;
    return llr;
}

static bool demap(const void *state, void *scratch, waveform_frame *base, unsigned attempt)
{
    wifi_frame *frame = (wifi_frame *)base;
    wifi_reception *reception = &frame->reception;
    if (reception->kind != WIFI_KIND_RECEIVABLE)
        return attempt == 0; /* It has only to be counted. */
    if (attempt == 0) {
        reception->psdu = wifi_psdu_place(base->borrowed_memory, &reception->ppdu);
        wifi_ppdu_describe(&reception->ppdu, base->mode, sizeof base->mode);
    }
    const int8_t *llr = demodulate(state, scratch, frame, attempt - frame->first_attempt);
    if (!llr && frame->has_other_count && wifi_psdu_harvest(reception->psdu)->n_good == 0) {
        frame->has_other_count = false;
        frame->first_attempt = attempt;
        reception->ppdu = frame->with_other_count;
        llr = demodulate(state, scratch, frame, 0);
    }
    if (llr)
        wifi_psdu_load(reception->psdu, &reception->ppdu, llr, base);
    return llr;
}

static bool check(const void *state, void *scratch, waveform_frame *frame)
{
    (void)state;
    (void)scratch;
    wifi_psdu *psdu = ((wifi_frame *)frame)->reception.psdu;
    return psdu && wifi_psdu_check(psdu, frame);
}

static void deframe(void *state, const waveform_frame *base, const packet_writer *packets,
                    deframe_counters *counters)
{
    const wifi_receiver *rx = state;
    const wifi_reception *reception =
        base->kind == FRAME_DATA ? &((const wifi_frame *)base)->reception : NULL;
    wifi_output_deframe(rx->output, base, reception, packets, counters);
}

static reception_fault diagnose(void *state, const waveform_frame *frame)
{
    (void)frame;
    return wifi_output_diagnose(((const wifi_receiver *)state)->output);
}

static void explain(const void *state, reception_fault fault, char *text, size_t capacity)
{
    wifi_output_explain(((const wifi_receiver *)state)->output, fault, text, capacity);
}

const waveform wifi_waveform = {
    .name = "wifi",
    .is_packet_radio = true,
    .create = create,
    .destroy = destroy,
    .create_scratch = create_scratch,
    .destroy_scratch = destroy_scratch,
    .create_block = create_block,
    .destroy_block = destroy_block,
    .create_frame = create_frame,
    .destroy_frame = destroy_frame,
    .tune = tune,
    .front = front,
    .track = track,
    .demap = demap,
    .check = check,
    .deframe = deframe,
    .diagnose = diagnose,
    .explain = explain,
};
