/* The framed waveform's stages. Frames may be lone bursts, so nothing is carried from one to the next but
 * the choice of where they are: each finds its own timing, carrier and level. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "base/error.h"
#include "rx/dsp/crc.h"
#include "rx/dsp/demod/threshold.h"
#include "rx/framed/demap/demap.h"
#include "rx/framed/demap/polarity.h"
#include "rx/framed/detector.h"
#include "rx/framed/track/finder.h"
#include "rx/framed/tuner.h"

/* A carrier further out than this, in cycles a symbol, moves the mixer. A narrow roll-off tolerates less. */
#define FOLLOWED_FREQUENCY(rolloff) fmax(0.01, (rolloff) / 12)
#define UNMOVED_FREQUENCY 0.005 /* The mixer rounds by less, and moves by more. */

/* With no frame for this long, the user is told and the search restarts. */
enum { PATIENCE_SYMBOLS = 1 << 20 };

/* With no lock, the scout goes ahead again once both of these have passed. Each time costs the
 * blocks that were dealt, so the interval grows with the wait, to a limit. */
enum { LOOK_INTERVAL_SYMBOLS = 8192, LOOK_GROWTH = 8 };
#define LOOK_INTERVAL_S 0.1

typedef struct {
    framed_format format;
    sync_word word;
    const qcrx_code *code;
    polarity_source polarity;
    char mode[FRAME_MODE_BYTES];
    float needed_esn0_db;
    waveform_options options;
    tuner *tuner;

    /* For track. */
    frame_finder *finder;
    bool has_locked, has_complained;
    double n_symbols_unlocked, n_symbols_at_look; /* So far, and when the scout last went. */

    double last_end; /* For deframe: of the latest frame written. */
} framed_receiver;

typedef struct {
    down_converter_scratch *tuner;
    detector *liquid_detector, *fast_detector;
    framed_demapper *demapper;
    uint8_t *sent; /* A codeword's bits. */
} framed_scratch;

typedef struct {
    waveform_block base;
    float complex *padded_samples;
    sync_match *matches;
    size_t n_samples, n_matches;
} framed_block;

static size_t samples_after_block(const framed_receiver *rx)
{
    return sync_word_samples(&rx->word) + SYNC_MATCH_REACH;
}

static size_t padded_block_samples(const framed_receiver *rx)
{
    return SYNC_MATCH_REACH + TUNER_MAX_OUTPUTS + samples_after_block(rx);
}

static void destroy(void *state)
{
    framed_receiver *rx = state;
    if (!rx)
        return;
    finder_destroy(rx->finder);
    tuner_destroy(rx->tuner);
    framed_format_close(&rx->format);
    free(rx);
}

static qcrx_status prepare(framed_receiver *rx, const waveform_options *options, waveform_layout *layout)
{
    const framed_options *framed = framed_options_of(options);
    rx->options = *options;
    framed_options logged = *framed;
    logged.code.log = options->log;
    logged.open_code = options->shared_codes ? options->shared_codes[0] : NULL;
    TRY(framed_format_open(&rx->format, &logged));
    rx->code = rx->format.code;
    rx->polarity = polarity_source_of(&rx->format);
    snprintf(rx->mode, sizeof rx->mode, "%s %s",
             framed->modulation ? framed->modulation : FRAMED_DEFAULT_MODULATION, framed->code.name);
    rx->needed_esn0_db = decoding_threshold_db(&rx->format.constellation, qcrx_code_message_bits(rx->code),
                                               qcrx_code_sent_bits(rx->code));
    rx->word.format = &rx->format;
    rx->word.is_timed = options->symbol_rate_hz == options->sample_rate_hz;
    interpolator_init(&rx->word.between);
    *layout = (waveform_layout){
        .codes = &rx->code,
        .n_codes = 1,
        .block_bytes = padded_block_samples(rx) * sizeof(float complex),
        .frame_bytes = sizeof(framed_frame) + framed_kept_samples(&rx->format) * sizeof(float complex),
        .max_codewords = rx->format.n_codewords,
        .max_attempts = FRAMED_DEMAP_ATTEMPTS,
    };
    TRY(tuner_create(&rx->tuner, options, &rx->word, SYNC_MATCH_REACH, samples_after_block(rx), layout));
    rx->finder = finder_create(&rx->word, TUNER_MAX_OUTPUTS);
    return rx->finder ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

static qcrx_status create(void **state, const waveform_options *options, waveform_layout *layout)
{
    *state = calloc(1, sizeof(framed_receiver));
    const qcrx_status status = *state ? prepare(*state, options, layout) : FAIL_OUT_OF_MEMORY();
    if (status != QCRX_OK) {
        destroy(*state);
        *state = NULL;
    }
    return status;
}

static void destroy_scratch(void *memory)
{
    framed_scratch *scratch = memory;
    if (!scratch)
        return;
    down_converter_destroy_scratch(scratch->tuner);
    detector_destroy(scratch->liquid_detector);
    detector_destroy(scratch->fast_detector);
    framed_demapper_destroy(scratch->demapper);
    free(scratch->sent);
    free(scratch);
}

static void *create_scratch(const void *state)
{
    const framed_receiver *rx = state;
    framed_scratch *scratch = malloc(sizeof *scratch);
    if (!scratch)
        return NULL;
    *scratch = (framed_scratch){
        .tuner = tuner_create_scratch(rx->tuner),
        .liquid_detector = detector_create(&rx->word, TUNER_MAX_OUTPUTS, false),
        .fast_detector = detector_create(&rx->word, TUNER_MAX_OUTPUTS, true),
        .demapper = framed_demapper_create(&rx->word, tuner_ffts(rx->tuner), rx->options.demapper),
        .sent = malloc(bytes_for_bits(qcrx_code_sent_bits(rx->code))),
    };
    if (scratch->tuner && scratch->liquid_detector && scratch->fast_detector && scratch->demapper &&
        scratch->sent)
        return scratch;
    destroy_scratch(scratch);
    return NULL;
}

static void destroy_block(waveform_block *base)
{
    framed_block *block = (framed_block *)base;
    if (!block)
        return;
    free(block->padded_samples);
    free(block->matches);
    free(block);
}

static waveform_block *create_block(const void *state)
{
    const framed_receiver *rx = state;
    framed_block *block = calloc(1, sizeof *block);
    if (!block)
        return NULL;
    block->padded_samples = malloc(padded_block_samples(rx) * sizeof *block->padded_samples);
    block->matches = malloc(detector_max_matches(&rx->word, TUNER_MAX_OUTPUTS) * sizeof *block->matches);
    if (block->padded_samples && block->matches)
        return &block->base;
    destroy_block(&block->base);
    return NULL;
}

static void destroy_frame(waveform_frame *base)
{
    framed_frame *frame = (framed_frame *)base;
    if (!frame)
        return;
    free(frame->samples);
    free(frame);
}

static waveform_frame *create_frame(const void *state)
{
    const framed_receiver *rx = state;
    framed_frame *frame = calloc(1, sizeof *frame);
    if (!frame)
        return NULL;
    memcpy(frame->base.mode, rx->mode, sizeof rx->mode);
    frame->samples = malloc(framed_kept_samples(&rx->format) * sizeof *frame->samples);
    if (frame->samples)
        return &frame->base;
    destroy_frame(&frame->base);
    return NULL;
}

static qcrx_status tune(void *state, const sample_span *span, tune_result *result)
{
    const framed_receiver *rx = state;
    const tuner_news news = tuner_tune(rx->tuner, span, result);
    if (news.shift != 0)
        finder_shift(rx->finder, news.shift);
    if (news.shift != 0 || news.drift != 0)
        finder_expect_drift(rx->finder, &news);
    return QCRX_OK;
}

static void front(const void *state, void *memory, waveform_block *base)
{
    const framed_receiver *rx = state;
    const framed_scratch *scratch = memory;
    framed_block *block = (framed_block *)base;
    float complex *samples = block->padded_samples + SYNC_MATCH_REACH;
    block->n_samples = tuner_filter(rx->tuner, scratch->tuner, &base->span, samples);
    const bool is_fast = tuner_current_setting(rx->tuner).frontend == FRONTEND_FAST;
    block->n_matches = detector_run(is_fast ? scratch->fast_detector : scratch->liquid_detector, samples,
                                    block->n_samples, block->matches);
}

static void complain(framed_receiver *rx, const down_converter_setting *setting)
{
    if (rx->has_locked || rx->has_complained)
        return;
    rx->has_complained = true;
    log_line(&rx->options.log, "no lock: no sync word at %.0f baud within %.0f Hz of %+.0f Hz%s",
             setting->symbol_rate_hz, DETECTOR_MAX_FREQUENCY * setting->symbol_rate_hz,
             rx->options.centre_hz + rx->options.frequency_offset_hz + setting->mixer_hz,
             rx->options.has_neighbours
                 ? ""
                 : "; check `sync-word`, `modulation`, `symbol-rate` and `frequency-offset`, or let "
                   "`symbol-rate = auto` look for a stream");
}

/* Follows a continuous signal that drifts, and goes back to the start when a signal has long been gone. */
static bool plan_retune(framed_receiver *rx, const finder_state *found, const down_converter_setting *setting)
{
    if (fabs(found->continuous_frequency) > FOLLOWED_FREQUENCY(setting->rolloff)) {
        finder_shift(rx->finder, tuner_plan_shift(rx->tuner, found->continuous_frequency));
        return true;
    }
    const bool may_be_mistuned = rx->options.symbol_rate_hz == 0 ||
                                 fabs(setting->mixer_hz) > UNMOVED_FREQUENCY * setting->symbol_rate_hz;
    if (found->n_idle_symbols >= PATIENCE_SYMBOLS && may_be_mistuned) {
        finder_restart(rx->finder);
        return true;
    }
    const double least = fmax(LOOK_INTERVAL_SYMBOLS, LOOK_INTERVAL_S * setting->symbol_rate_hz);
    const double interval = fmin(fmax(rx->n_symbols_unlocked / LOOK_GROWTH, least), LOOK_GROWTH * least);
    rx->n_symbols_at_look = fmin(rx->n_symbols_at_look, rx->n_symbols_unlocked);
    if (rx->n_symbols_unlocked < rx->n_symbols_at_look + interval)
        return false;
    rx->n_symbols_at_look = rx->n_symbols_unlocked;
    return tuner_plan_look(rx->tuner);
}

static void track(void *state, waveform_block *base, const frame_emitter *frames, track_result *result)
{
    framed_receiver *rx = state;
    const framed_block *block = (const framed_block *)base;
    const down_converter_setting setting = tuner_current_setting(rx->tuner);
    const searched_block searched = {
        .samples = block->padded_samples + SYNC_MATCH_REACH,
        .n_samples = block->n_samples,
        .matches = block->matches,
        .n_matches = block->n_matches,
        .ends_run = base->span.ends_run,
        .grid = tuner_grid_of(rx->tuner, &base->span),
        .symbol_rate_hz = setting.symbol_rate_hz,
        .mixer_hz = setting.mixer_hz,
    };
    const finder_state found = finder_advance(rx->finder, &searched, frames);
    rx->has_locked |= found.locked;
    rx->n_symbols_unlocked =
        found.locked ? 0 : rx->n_symbols_unlocked + (double)block->n_samples / SAMPLES_PER_SYMBOL;
    if (found.locked)
        tuner_stay_home(rx->tuner, !found.drifts && fabs(setting.mixer_hz) <
                                                        DETECTOR_MAX_FREQUENCY * setting.symbol_rate_hz);
    if (searched.ends_run || found.n_idle_symbols >= PATIENCE_SYMBOLS)
        complain(rx, &setting);
    *result = (track_result){
        .retune = !searched.ends_run && plan_retune(rx, &found, &setting),
        .locked = found.locked,
        .n_sync_losses = found.n_losses,
        .symbol_rate_hz = setting.symbol_rate_hz,
        .rolloff = setting.rolloff,
        .inverted = found.mirrored,
        .frontend = setting.frontend,
    };
}

static bool demap(const void *state, void *memory, waveform_frame *frame, unsigned attempt)
{
    const framed_scratch *scratch = memory;
    frame->needed_esn0_db = ((const framed_receiver *)state)->needed_esn0_db;
    const bool has_offer = framed_demap(scratch->demapper, (framed_frame *)frame, attempt);
    if (attempt == 0)
        ((framed_frame *)frame)->first_esn0_db = frame->esn0_db;
    return has_offer;
}

static void survey(const void *state, void *memory, waveform_frame *frame)
{
    (void)state;
    framed_survey(((const framed_scratch *)memory)->demapper, (framed_frame *)frame);
}

/* With a CRC, a message counts even if errors are left among the parity bits. Without one, a frame with no
 * clear word may be inverted; and if nothing confirms it, it may be the bare carrier that follows a stream.
 */
static bool is_good(const framed_receiver *rx, const framed_scratch *scratch, const framed_frame *frame,
                    const waveform_codeword *codeword)
{
    const framed_format *format = &rx->format;
    if (format->crc)
        return crc32_mpeg(codeword->message, format->packet_bytes + CRC32_BYTES) == 0;
    if (!codeword->decoded.parity_ok || frame->word == WORD_CLEAR)
        return codeword->decoded.parity_ok;
    if (frame->word == WORD_LOST && frame->base.tentative && !format->is_randomised &&
        all_zero(codeword->message, format->packet_bytes))
        return false;
    const bool may_be_turned =
        frame->attempt.reading == READ_RESTORED || rx->polarity == POLARITY_FROM_FILLER;
    return !may_be_turned || message_explains_llrs(rx->code, codeword, scratch->sent);
}

static bool may_have_slipped(const framed_receiver *rx, const framed_frame *frame,
                             const waveform_codeword *codeword)
{
    return rx->polarity != POLARITY_FROM_DECODING && frame->doubt != DOUBT_DROPPED &&
           message_overrules_a_run(rx->code, codeword);
}

static bool check(const void *state, void *scratch, waveform_frame *frame)
{
    framed_frame *whole = (framed_frame *)frame;
    bool all_good = true;
    for (size_t i = 0; i < frame->n_codewords; i++) {
        waveform_codeword *codeword = &frame->codewords[i];
        if (!codeword->good && is_good(state, scratch, whole, codeword)) {
            codeword->good = !may_have_slipped(state, whole, codeword);
            whole->doubt = codeword->good ? whole->doubt : DOUBT_RAISED;
        }
        all_good &= codeword->good;
    }
    if (!all_good) /* Later attempts fit the noise more closely, and so flatter a frame that is too weak. */
        frame->esn0_db = whole->first_esn0_db;
    return all_good;
}

/* Of two frames that overlap, one is an illusion: a stretch of zeros, say, decodes from any start. */
static void deframe(void *state, const waveform_frame *base, const packet_writer *packets,
                    deframe_counters *counters)
{
    framed_receiver *rx = state;
    const framed_frame *frame = (const framed_frame *)base;
    if (base->kind != FRAME_DATA)
        return;
    const double start = frame->samples_place + frame->sync.place;
    const bool overlaps = start < rx->last_end;
    for (size_t i = 0; i < base->n_codewords; i++) {
        const waveform_codeword *codeword = &base->codewords[i];
        counters->n_frames_skipped += codeword->good && overlaps;
        if (!codeword->good || overlaps)
            continue;
        rx->last_end = start + (double)(framed_frame_samples(&rx->format) - sync_word_samples(&rx->word) -
                                        framed_slack_samples(&rx->format));
        const waveform_packet packet = {.bytes = codeword->message, .n_bytes = rx->format.packet_bytes};
        packets->write(packets->context, &packet);
    }
}

static reception_fault diagnose(void *state, const waveform_frame *frame)
{
    (void)state;
    const float enough_margin_db = 1;
    bool passes_parity = false;
    for (size_t i = 0; i < frame->n_codewords; i++) {
        if (frame->codewords[i].good)
            return FAULT_NONE;
        passes_parity |= frame->kind == FRAME_DATA && frame->codewords[i].decoded.parity_ok;
    }
    if (frame->tentative)
        return FAULT_UNRELATED;
    if (passes_parity && isfinite(frame->esn0_db))
        return FAULT_FRAME_CHECK;
    return frame->esn0_db >= frame->needed_esn0_db + enough_margin_db ? FAULT_UNDECODABLE : FAULT_WEAK_SIGNAL;
}

static void explain(const void *state, reception_fault fault, char *text, size_t capacity)
{
    (void)state;
    snprintf(
        text, capacity, "%s",
        fault == FAULT_FRAME_CHECK
            ? "every codeword decodes and then fails its CRC-32; leave out `crc` unless the sender adds one"
            : "check that `code`, `randomizer`, `modulation`, `pilot-spacing` and `fill-bits` are the "
              "sender's");
}

const waveform framed_waveform = {
    .name = "framed",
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
    .survey = survey,
    .deframe = deframe,
    .diagnose = diagnose,
    .explain = explain,
};
