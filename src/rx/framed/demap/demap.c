#include "rx/framed/demap/demap.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/demod/frequency_search.h"
#include "rx/dsp/equalise/corrector.h"
#include "rx/framed/demap/lms_equaliser.h"
#include "rx/framed/demap/offset_carrier.h"
#include "rx/framed/demap/polarity.h"
#include "rx/framed/demap/restorer.h"
#include "rx/framed/demap/steady.h"
#include "rx/framed/demap/suspect_word.h"
#include "rx/framed/track/chain.h"

#define GAP_TO_CAPACITY 1.4f    /* About what a good code needs, over Shannon's limit. */
#define LEAST_DRIFT_ERROR 1e-4  /* Cycles a symbol, by which a continuous signal's mean frequency may lag. */
#define WORTHWHILE_GAIN_DB 0.5f /* Of the equaliser. */
#define N_DEVIATIONS 4          /* Of a frequency, that are searched. */
#define HOPELESS_MARGIN 0.8f    /* Of the Es/N0 that the code needs. */
#define SETTLED_FREQUENCY_ERROR 1e-6
#define NEGLIGIBLE_QUADRATURE 1e-3f /* Of I. */

enum { SETTLED_WORDS = 4 };                    /* A chain this long knows its Es/N0. */
enum { FILL_SHARE = 8, LEAST_FILL_BYTES = 4 }; /* One byte in so many, and more than chance. */
enum { MAX_OFFSET_RANKS = 3, FIRST_OFFSET_SPAN = 1024, OFFSET_SPAN_GROWTH = 3 };

struct framed_demapper {
    const sync_word *word;
    symbol_frame layout; /* With the next sync word. */
    known_run *known, late_known[2];
    demodulator *demodulator;
    corrector *corrector;
    lms_equaliser *lms;
    offset_carrier *offset;
    word_restorer *restorer;
    polarity_source polarity;
    float complex *padded_symbols, *steady_samples, *quadrature;
    int8_t *llr; /* Of the whole frame, and still randomised. */
    demodulator_result result;
};

static bool lacks_quadrature(const float complex *values, size_t count)
{
    float in_phase = 0, quadrature = 0;
    for (size_t i = 0; i < count; i++) {
        in_phase += fabsf(crealf(values[i]));
        quadrature += fabsf(cimagf(values[i]));
    }
    return quadrature < NEGLIGIBLE_QUADRATURE * in_phase;
}

static bool is_real(const constellation *table)
{
    return lacks_quadrature(table->points, constellation_size(table));
}

/* Shannon's limit, in one dimension for a real constellation and else in two. */
static float least_esn0(const framed_format *format)
{
    const constellation *table = &format->constellation;
    const float n_bits = (float)(table->n_bits * qcrx_code_message_bits(format->code)) /
                         (float)qcrx_code_sent_bits(format->code);
    return is_real(table) ? (exp2f(2 * n_bits) - 1) / 2 : exp2f(n_bits) - 1;
}

static void describe_layout(framed_demapper *self, demapper_choice choice)
{
    const framed_format *format = self->word->format;
    known_run *run = self->known;
    *run++ = (known_run){0, format->n_sync_symbols, format->sync};
    for (size_t pilot = 0; pilot < format->n_pilots; pilot++)
        *run++ = (known_run){framed_pilot_place(format, pilot), 1, framed_pilot(format, pilot)};
    *run = (known_run){format->n_symbols, format->n_sync_symbols, format->sync};
    self->late_known[0] = self->late_known[1] = framed_sync_run(format, true);
    self->late_known[1].first = format->n_symbols;
    self->layout = (symbol_frame){
        .symbols = self->padded_symbols + LMS_REACH,
        .n_symbols = format->n_symbols + format->n_sync_symbols,
        .known = self->known,
        .n_known_runs = format->n_pilots + 2,
        .constellation = &format->constellation,
        .order = llr_order_as_sent(format->constellation.n_bits),
        .needed_esn0 = GAP_TO_CAPACITY * least_esn0(format),
        .liquid_soft_bits = choice == DEMAPPER_LIQUID,
    };
}

framed_demapper *framed_demapper_create(const sync_word *word, const fft_bank *ffts, demapper_choice choice)
{
    const framed_format *format = word->format;
    const size_t max_symbols = format->n_symbols + format->n_sync_symbols;
    framed_demapper *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->word = word;
    self->known = malloc((format->n_pilots + 2) * sizeof *self->known);
    self->demodulator = demodulator_create(max_symbols);
    self->corrector = corrector_create(ffts, max_symbols);
    self->padded_symbols = malloc((max_symbols + 2 * (size_t)LMS_REACH) * sizeof(float complex));
    self->llr = malloc(max_symbols * format->constellation.n_bits);
    self->restorer = restorer_create(&format->constellation);
    self->polarity = polarity_source_of(format);
    if (format->offset_quadrature) {
        self->offset = offset_carrier_create(max_symbols);
        self->steady_samples = malloc(framed_kept_samples(format) * sizeof(float complex));
        self->quadrature = malloc(max_symbols * sizeof(float complex));
    } else {
        self->lms = lms_equaliser_create();
    }
    if (!self->known || !self->demodulator || !self->corrector || !self->padded_symbols || !self->llr ||
        !self->restorer || !(self->lms || (self->offset && self->steady_samples && self->quadrature))) {
        framed_demapper_destroy(self);
        return NULL;
    }
    describe_layout(self, choice);
    return self;
}

void framed_demapper_destroy(framed_demapper *self)
{
    if (!self)
        return;
    demodulator_destroy(self->demodulator);
    corrector_destroy(self->corrector);
    lms_equaliser_destroy(self->lms);
    offset_carrier_destroy(self->offset);
    restorer_destroy(self->restorer);
    free(self->known);
    free(self->padded_symbols);
    free(self->steady_samples);
    free(self->quadrature);
    free(self->llr);
    free(self);
}

/* A restored word may be a turn out. Against the next word, that would force a slip of the phase, and a frame
 * that is inverted only in part can be a codeword. */
static bool uses_next_sync(const framed_frame *frame)
{
    return frame->has_next_sync && frame->attempt.reading != READ_ALONE &&
           frame->attempt.reading != READ_RESTORED;
}

/* A restored frame knows where the next word lies, even if that is lost too. */
static bool knows_next_place(const framed_frame *frame)
{
    return uses_next_sync(frame) || frame->attempt.reading == READ_RESTORED;
}

static bool votes_by_next_sync(const framed_demapper *self, const framed_frame *frame)
{
    return frame->has_next_sync && frame->attempt.reading == READ_RESTORED &&
           self->polarity == POLARITY_FROM_KNOWN_SYMBOLS;
}

/* How far a restored frame's carrier may be from its chain's mean, which lags a drift. The data beside an
 * OQPSK word bias every word's frequency alike. */
static double restored_range(const sync_word *word, const framed_frame *frame)
{
    const double n_symbols = (double)word->format->n_sync_symbols;
    const double lag = fabs(frame->sync.frequency + frame->curve.drift * (double)word->format->n_symbols / 2 -
                            frame->continuous_frequency);
    const double bias = word->format->offset_quadrature ? 1 / (n_symbols * n_symbols) : 0;
    return fmin(lag + bias + N_DEVIATIONS * sync_match_frequency_error(word, &frame->sync) +
                    LEAST_DRIFT_ERROR,
                MAX_SEARCH_RANGE);
}

static symbol_frame layout_for(const framed_demapper *self, const framed_frame *frame)
{
    symbol_frame layout = self->layout;
    if (frame->sync.is_late) {
        layout.known = self->late_known;
        layout.n_symbols--;
    }
    if (!uses_next_sync(frame) && !votes_by_next_sync(self, frame))
        layout.n_symbols = self->word->format->n_symbols;
    layout.n_known_runs -= !uses_next_sync(frame);
    layout.is_real = is_real(layout.constellation) &&
                     lacks_quadrature(frame->samples, 2 * framed_margin_samples(self->word->format) +
                                                          sync_word_samples(self->word));
    const bool is_alone = frame->attempt.reading == READ_ALONE;
    const double error =
        sync_match_frequency_error(self->word, &frame->sync) / sqrt(is_alone ? 1 : frame->n_averaged_words);
    const double frequency = is_alone ? frame->sync.frequency : frame->continuous_frequency;
    const double range = frame->removed.drift != 0 ? frame->trend.frequency_error : N_DEVIATIONS * error;
    layout.carrier = (carrier_estimate){.frequency = frequency - frame->removed.frequency,
                                        .frequency_error = range + LEAST_DRIFT_ERROR};
    return layout;
}

/* Demodulates symbols that have already been taken off layout.carrier. */
static bool demodulate_settled(framed_demapper *self, symbol_frame layout, double frequency_error)
{
    const double frequency = layout.carrier.frequency;
    layout.carrier = (carrier_estimate){.frequency_error = frequency_error};
    const bool done = demodulate(self->demodulator, &layout, 0, self->llr, &self->result);
    self->result.frequency += frequency;
    return done;
}

/* Where the decoder cannot tell a frame from its inverse, the later known symbols do, read as data. */
static bool is_upright(framed_demapper *self, const framed_frame *frame, symbol_frame layout)
{
    if (self->polarity != POLARITY_FROM_KNOWN_SYMBOLS)
        return true;
    symbol_frame as_data = layout;
    as_data.n_known_runs = 1;
    layout.n_known_runs += votes_by_next_sync(self, frame);
    return layout.n_known_runs > 1 && demodulate(self->demodulator, &as_data, 0, self->llr, &self->result) &&
           known_symbols_agree(&layout, self->llr);
}

/* Each attempt takes another of the turns that the data cannot tell apart. */
static bool read_restored(framed_demapper *self, framed_frame *frame, symbol_frame layout)
{
    if (frame->attempt.attempt == 0)
        frame->restored_carriers = restorer_find_carriers(self->restorer, &layout, frame->sync.fit,
                                                          restored_range(self->word, frame));
    const unsigned n_turns = restorer_n_turns(self->restorer), rank = frame->attempt.attempt / n_turns;
    if (rank >= frame->restored_carriers.count)
        return false;
    carrier_phase carrier = frame->restored_carriers.ranked[rank];
    carrier.cycles += (double)frame->attempt.attempt / n_turns;
    restore_word(&layout, carrier, frame->sync.fit, self->padded_symbols + LMS_REACH);
    layout.carrier.frequency = carrier.frequency;
    return is_upright(self, frame, layout) &&
           demodulate(self->demodulator, &layout, 0, self->llr, &self->result);
}

static symbol_frame start_of(symbol_frame layout, size_t n_symbols)
{
    layout.n_symbols = n_symbols;
    while (layout.known[layout.n_known_runs - 1].first >= n_symbols)
        layout.n_known_runs--;
    return layout;
}

/* Carrier and timing each need the other, and a lone sync word's timing does not hold for long. So this
 * works its way along the frame, and at last over all of it. */
static symbol_line time_offset_frame(framed_demapper *self, const framed_frame *frame,
                                     const symbol_frame *layout)
{
    const sync_word *word = self->word;
    const size_t n_symbols = word->format->n_symbols;
    const bool has_next = knows_next_place(frame);
    symbol_line line = timing_from_sync_words(word, frame, has_next);
    for (size_t span = has_next ? n_symbols : FIRST_OFFSET_SPAN;; span *= OFFSET_SPAN_GROWTH) {
        const bool is_whole = 2 * span > n_symbols;
        symbol_frame part = is_whole ? *layout : start_of(*layout, span);
        offset_carrier_remove(self->offset, word, frame, line, &part, 0, self->steady_samples);
        line = timing_from_symbols(word, frame, has_next, self->steady_samples, is_whole ? n_symbols : span);
        if (is_whole)
            return line;
    }
}

/* Takes the symbols off the carrier of the given rank, whose frequency it leaves in the layout. */
static bool take_offset_symbols(framed_demapper *self, const framed_frame *frame, symbol_frame *layout,
                                unsigned rank)
{
    const sync_word *word = self->word;
    const symbol_line line = time_offset_frame(self, frame, layout);
    if (!offset_carrier_remove(self->offset, word, frame, line, layout, rank, self->steady_samples))
        return false;
    float complex *symbols = self->padded_symbols + LMS_REACH;
    resample(&word->between, self->steady_samples, line.start, line.step, layout->n_symbols, symbols);
    resample(&word->between, self->steady_samples, line.start + line.step / 2, line.step, layout->n_symbols,
             self->quadrature);
    for (size_t i = 0; i < layout->n_symbols; i++)
        symbols[i] = crealf(symbols[i]) + I * cimagf(self->quadrature[i]);
    return true;
}

static bool read_offset_frame(framed_demapper *self, const framed_frame *frame)
{
    const sync_word *word = self->word;
    const bool is_restored = frame->attempt.reading == READ_RESTORED;
    const unsigned n_stiff = offset_stiff_attempts(word->format);
    const unsigned rank = is_restored ? 0 : MAX(frame->attempt.attempt, n_stiff) - n_stiff;
    if (frame->attempt.reading == READ_EQUALISED || rank >= MAX_OFFSET_RANKS)
        return false;
    symbol_frame layout = layout_for(self, frame);
    if (is_restored)
        layout.carrier.frequency_error = restored_range(word, frame);
    if (!take_offset_symbols(self, frame, &layout, rank))
        return false;
    if (is_restored) {
        symbol_frame settled = layout;
        settled.carrier = (carrier_estimate){.frequency_error = SETTLED_FREQUENCY_ERROR};
        restore_word(&layout, (carrier_phase){0}, frame->sync.fit, self->padded_symbols + LMS_REACH);
        if (!is_upright(self, frame, settled))
            return false;
    }
    return demodulate_settled(self, layout, SETTLED_FREQUENCY_ERROR);
}

/* On a clean channel the equaliser only adds noise, so its result counts only if it is clearly better. */
static bool read_equalised(framed_demapper *self, symbol_frame layout)
{
    demodulator_result plain;
    demodulate(self->demodulator, &layout, 0, self->llr, &plain);
    if (isnan(plain.esn0_db))
        return false;
    layout.carrier.frequency = plain.frequency;
    lms_equaliser_run(self->lms, &layout, self->padded_symbols + LMS_REACH);
    return demodulate_settled(self, layout, layout.carrier.frequency_error) &&
           self->result.esn0_db > plain.esn0_db + WORTHWHILE_GAIN_DB;
}

static void take_symbols(framed_demapper *self, const framed_frame *frame, size_t n_symbols)
{
    const symbol_line line = timing_from_symbols(self->word, frame, knows_next_place(frame), frame->samples,
                                                 self->word->format->n_symbols);
    resample(&self->word->between, frame->samples, line.start - LMS_REACH * line.step, line.step,
             n_symbols + 2 * (size_t)LMS_REACH, self->padded_symbols);
}

/* For a frame in its chain, of any modulation. Also gives the frequency that its symbols have lost. */
static bool take_any_symbols(framed_demapper *self, const framed_frame *frame, symbol_frame *layout,
                             double *lost_frequency)
{
    *layout = layout_for(self, frame);
    *lost_frequency = 0;
    if (!self->offset) {
        take_symbols(self, frame, layout->n_symbols);
        return true;
    }
    if (!take_offset_symbols(self, frame, layout, 0))
        return false;
    *lost_frequency = layout->carrier.frequency;
    layout->carrier = (carrier_estimate){.frequency_error = SETTLED_FREQUENCY_ERROR};
    return true;
}

static bool read_corrected(framed_demapper *self, const framed_frame *frame)
{
    symbol_frame layout, corrected;
    double lost_frequency;
    if (!take_any_symbols(self, frame, &layout, &lost_frequency) ||
        (corrector_glance_suffices(&layout, frame->first_esn0_db) &&
         !corrector_glance(self->corrector, &layout)) ||
        !corrector_run(self->corrector, self->demodulator, &layout, self->llr, &corrected) ||
        !demodulate(self->demodulator, &corrected, frame->attempt.attempt, self->llr, &self->result))
        return false;
    self->result.frequency += lost_frequency;
    return true;
}

static bool read_frame(framed_demapper *self, framed_frame *frame)
{
    const bool is_alone = frame->attempt.reading == READ_ALONE;
    steady_frame(self->word->format, frame, is_alone ? (carrier_curve){0} : frame->curve);
    if (frame->attempt.reading == READ_CORRECTED)
        return read_corrected(self, frame);
    if (self->word->format->offset_quadrature)
        return read_offset_frame(self, frame);
    const symbol_frame layout = layout_for(self, frame);
    take_symbols(self, frame, layout.n_symbols);
    if (frame->attempt.reading == READ_EQUALISED)
        return read_equalised(self, layout);
    if (frame->attempt.reading == READ_RESTORED)
        return read_restored(self, frame, layout);
    return demodulate(self->demodulator, &layout, frame->attempt.attempt, self->llr, &self->result);
}

static unsigned n_restorations(const framed_demapper *self, const framed_frame *frame)
{
    return self->offset ? OFFSET_TRIAL_PHASES
                        : restorer_n_turns(self->restorer) * frame->restored_carriers.count;
}

static bool read_without_word(framed_demapper *self, framed_frame *frame)
{
    if (frame->attempt.attempt == 0)
        forget_word(self->word, frame);
    for (; frame->attempt.attempt == 0 || frame->attempt.attempt < n_restorations(self, frame);
         frame->attempt.attempt++)
        if (read_frame(self, frame))
            return true;
    return false;
}

static bool is_in_chain(const framed_frame *frame)
{
    return frame->n_averaged_words > 1 || frame->has_next_sync;
}

/* In a stream that is too weak to decode, many a word is doubtful by noise alone. */
static bool is_worth_restoring(const framed_demapper *self, const framed_frame *frame)
{
    const float fit = frame->expected_sync.fit;
    const bool is_hopeless = frame->n_averaged_words >= SETTLED_WORDS &&
                             fit < HOPELESS_MARGIN * self->layout.needed_esn0 * (1 - fit);
    return frame->word == WORD_LOST || (frame->word == WORD_DOUBTFUL && !is_hopeless);
}

static bool try_attempt(framed_demapper *self, framed_frame *frame)
{
    const framed_attempt attempt = frame->attempt;
    if (attempt.reading == READ_RESTORED)
        return is_worth_restoring(self, frame) && read_without_word(self, frame);
    const bool has_several = attempt.reading == READ_IN_CHAIN || attempt.reading == READ_CORRECTED;
    if (attempt.attempt >= (has_several ? DEMODULATOR_ATTEMPTS : 1) ||
        (attempt.reading == READ_ALONE && !is_in_chain(frame)))
        return false;
    return read_frame(self, frame);
}

static void begin_attempts(const framed_demapper *self, framed_frame *frame)
{
    if (frame->word != WORD_LOST && is_in_chain(frame))
        judge_level_of_word(self->word, self->polarity, frame);
    frame->attempt = (framed_attempt){frame->word == WORD_LOST ? READ_RESTORED : READ_IN_CHAIN, 0};
    frame->curve = frame->removed = (carrier_curve){0};
    frame->refit = REFIT_NONE;
    frame->doubt = DOUBT_NONE;
    if (frame->trend.drift != 0)
        frame->curve = (carrier_curve){frame->continuous_frequency, frame->trend.drift, 0};
}

/* After the first attempt has failed. True if another drift fits the frame clearly better. */
static bool refit_carrier(framed_demapper *self, framed_frame *frame)
{
    const sync_word *word = self->word;
    const symbol_frame layout = layout_for(self, frame);
    const drift_prior prior = steady_prior(word->format, frame, layout.n_symbols);
    const float fit = frame->sync.fit;
    const float esn0_db = self->offset ? 10 * log10f(fit / (1 - fit)) : frame->first_esn0_db;
    if (!drift_may_matter(&prior) || demodulator_is_hopeless(&layout, esn0_db))
        return false;
    drift_finding found;
    bool has_found;
    if (self->offset) {
        const symbol_line line = timing_from_sync_words(word, frame, knows_next_place(frame));
        has_found = offset_carrier_search_drift(self->offset, word, frame, line, &layout, &prior, &found);
    } else {
        take_symbols(self, frame, layout.n_symbols);
        has_found = drift_search_symbols(self->demodulator, &layout, &prior, &found);
    }
    if (has_found)
        steady_refit(word->format, frame, layout.n_symbols, &found);
    return has_found;
}

VECTORISED static void derandomise(int8_t *restrict llr, const int8_t *received, const uint8_t *flips,
                                   size_t count)
{
    for (size_t i = 0; i < count; i++)
        llr[i] = (int8_t)(flips[i] ? -received[i] : received[i]);
}

/* In a late frame, the first symbol of data holds the sync word's last bit. */
static void take_codewords(const framed_demapper *self, waveform_frame *frame, bool is_late)
{
    const framed_format *format = self->word->format;
    for (size_t i = 0; i < frame->n_codewords; i++) {
        const size_t first = i * format->filled_codeword_bits;
        if (frame->codewords[i].good)
            continue;
        frame->codewords[i].code = 0;
        derandomise(frame->codewords[i].llr, self->llr + is_late + first, format->flips + first,
                    qcrx_code_sent_bits(format->code));
    }
}

static void report(const framed_demapper *self, framed_frame *frame)
{
    const demodulator_result *result = &self->result;
    frame->base.esn0_db = result->esn0_db;
    const double rate_hz = frame->sync.mirrored ? -frame->symbol_rate_hz : frame->symbol_rate_hz;
    frame->base.cfo_hz = frame->mixer_hz + (frame->removed.frequency + result->frequency) * rate_hz;
    frame->base.n_plot_points = demodulator_plot(self->demodulator, frame->base.plot, FRAME_PLOT_POINTS);
}

/* Most tentative frames are noise, which is not worth decoding. */
static bool is_only_noise(const framed_demapper *self, const framed_frame *frame)
{
    const float most_esn0 = fminf(least_esn0(self->word->format), 1) / 2;
    return frame->base.tentative && !(frame->base.esn0_db > 10 * log10f(most_esn0));
}

/* Another kind of carrier matches the sync word by chance now and then, but then the word is far weaker than
 * the data. The root of a word's energy over the noise has a variance of a half. */
static bool is_only_chance(const framed_demapper *self, const framed_frame *frame)
{
    const float fit = frame->sync.fit, n_symbols = (float)self->word->format->n_sync_symbols;
    const float shortfall =
        sqrtf(n_symbols * powf(10, frame->base.esn0_db / 10)) - sqrtf(n_symbols * fit / (1 - fit));
    return frame->base.tentative && !is_in_chain(frame) && frame->word == WORD_CLEAR &&
           sync_word_evidence(self->word, fit) < LIKELY_EVIDENCE && shortfall > N_DEVIATIONS * M_SQRT1_2;
}

/* Patterns in the data can pass for a drift, so the carrier from before a refit gets the rest of its attempts
 * too. The later readings take the refitted one. */
static void go_to_next_reading(framed_frame *frame)
{
    const bool swaps = frame->attempt.reading == READ_IN_CHAIN && frame->refit != REFIT_NONE;
    if (swaps)
        steady_swap_carriers(frame);
    if (swaps && frame->refit == REFIT_SET_ASIDE)
        frame->attempt.attempt = 1;
    else
        frame->attempt = (framed_attempt){frame->attempt.reading + 1, 0};
}

/* Goes on from the frame's attempt to the first way of reading it that has something to offer. */
static bool read_somehow(framed_demapper *self, framed_frame *frame)
{
    while (!try_attempt(self, frame)) {
        go_to_next_reading(frame);
        if (frame->attempt.reading == N_READINGS)
            return false;
    }
    report(self, frame);
    return !is_only_noise(self, frame) && !is_only_chance(self, frame);
}

bool framed_demap(framed_demapper *self, framed_frame *frame, unsigned attempt)
{
    frame->base.n_codewords = self->word->format->n_codewords;
    if (attempt == 0)
        begin_attempts(self, frame);
    else if (attempt > 1 || frame->attempt.reading != READ_IN_CHAIN || !refit_carrier(self, frame))
        frame->attempt.attempt++;
    bool has_offer = read_somehow(self, frame);
    if (!has_offer && frame->attempt.reading < READ_RESTORED) { /* The noise may be in the word alone. */
        frame->attempt = (framed_attempt){READ_RESTORED, 0};
        has_offer = read_somehow(self, frame);
    }
    if (!has_offer && frame->doubt == DOUBT_RAISED) {
        steady_frame(self->word->format, frame, (carrier_curve){0});
        begin_attempts(self, frame);
        frame->doubt = DOUBT_DROPPED;
        has_offer = read_somehow(self, frame);
    }
    if (has_offer)
        take_codewords(self, &frame->base, frame->sync.is_late);
    return has_offer;
}

/* Whether one value makes up much of the messages that decoded, as on an idle link. */
static bool holds_fill(const framed_format *format, const waveform_frame *frame)
{
    size_t counts[UINT8_MAX + 1] = {0}, n_bytes = 0, most = 0;
    for (size_t i = 0; i < frame->n_codewords; i++)
        for (size_t byte = 0; frame->codewords[i].good && byte < format->packet_bytes; byte++, n_bytes++) {
            const size_t count = ++counts[frame->codewords[i].message[byte]];
            most = MAX(most, count);
        }
    return most > MAX(n_bytes / FILL_SHARE, LEAST_FILL_BYTES);
}

/* Patterns in the data would be taken for the channel. Over fill, the short randomiser is one itself. */
static bool is_data_white(const framed_format *format, const waveform_frame *frame)
{
    return format->has_long_randomiser || (format->is_randomised && !holds_fill(format, frame));
}

void framed_survey(framed_demapper *self, framed_frame *frame)
{
    if (!is_data_white(self->word->format, &frame->base) || frame->word != WORD_CLEAR ||
        !isfinite(frame->first_esn0_db))
        return;
    frame->attempt = (framed_attempt){READ_IN_CHAIN, 0};
    steady_frame(self->word->format, frame, frame->curve);
    symbol_frame layout;
    double lost_frequency;
    if (take_any_symbols(self, frame, &layout, &lost_frequency))
        corrector_survey(self->corrector, self->demodulator, &layout, self->llr,
                         frame->sync.mirrored ? -frame->symbol_rate_hz : frame->symbol_rate_hz,
                         &frame->base.channel);
}
