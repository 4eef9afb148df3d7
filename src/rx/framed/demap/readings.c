#include "rx/framed/demap/readings.h"

#include <math.h>

#include "base/arith.h"
#include "rx/dsp/demod/frequency_search.h"
#include "rx/framed/demap/steady.h"

#define LEAST_DRIFT_ERROR 1e-4  /* Cycles a symbol, by which a continuous signal's mean frequency may lag. */
#define WORTHWHILE_GAIN_DB 0.5f /* Of the equaliser. */
#define SETTLED_FREQUENCY_ERROR 1e-6

enum { MAX_OFFSET_RANKS = 3, FIRST_OFFSET_SPAN = 1024, OFFSET_SPAN_GROWTH = 3 };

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
    layout.is_real = framed_is_real(self, frame);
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

bool framed_take_symbols(framed_demapper *self, const framed_frame *frame, symbol_frame *layout,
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
    if (!framed_take_symbols(self, frame, &layout, &lost_frequency) ||
        (corrector_glance_suffices(&layout, frame->first_esn0_db) &&
         !corrector_glance(self->corrector, &layout)) ||
        !corrector_run(self->corrector, self->demodulator, &layout, self->llr, &corrected) ||
        !demodulate(self->demodulator, &corrected, frame->attempt.attempt, self->llr, &self->result))
        return false;
    self->result.frequency += lost_frequency;
    return true;
}

bool framed_read(framed_demapper *self, framed_frame *frame)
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

bool framed_refit_carrier(framed_demapper *self, framed_frame *frame)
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
