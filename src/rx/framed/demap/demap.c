/* The order in which a frame's readings are tried. */
#include "rx/framed/demap/demap.h"

#include <math.h>

#include "base/cpu.h"
#include "rx/framed/demap/readings.h"
#include "rx/framed/demap/steady.h"
#include "rx/framed/demap/suspect_word.h"
#include "rx/framed/track/chain.h"

#define HOPELESS_MARGIN 0.8f /* Of the Es/N0 that the code needs. */

enum { SETTLED_WORDS = 4 }; /* A chain this long knows its Es/N0. */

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
        if (framed_read(self, frame))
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

/* How far the word falls short of this Es/N0, in deviations. The root of its energy over the noise has a
 * variance of a half. */
static float shortfall_of_word(const framed_demapper *self, const framed_frame *frame, float esn0)
{
    const float fit = frame->sync.fit, n_symbols = (float)self->word->format->n_sync_symbols;
    return sqrtf(2 * n_symbols * esn0) - sqrtf(2 * n_symbols * fit / (1 - fit));
}

static bool may_be_false_alarm(const framed_demapper *self, const framed_frame *frame, float least_evidence)
{
    return frame->base.tentative && frame->word == WORD_CLEAR &&
           sync_word_evidence(self->word, frame->sync.fit) < least_evidence;
}

/* The later attempts cost up to a hundred first ones, which a frame with so faint a word is not worth. But a
 * tone or an echo may be what makes it faint, so it is still corrected. */
static bool is_too_faint_for(const framed_demapper *self, const framed_frame *frame, framed_attempt attempt)
{
    const bool is_cheap =
        attempt.attempt == 0 && (attempt.reading == READ_IN_CHAIN || attempt.reading == READ_CORRECTED);
    return !is_cheap && may_be_false_alarm(self, frame, LIKELY_EVIDENCE) &&
           shortfall_of_word(self, frame, self->layout.needed_esn0) > N_DEVIATIONS / 2.f;
}

static bool try_attempt(framed_demapper *self, framed_frame *frame)
{
    const framed_attempt attempt = frame->attempt;
    if (attempt.reading == READ_RESTORED)
        return is_worth_restoring(self, frame) && read_without_word(self, frame);
    const bool has_several = attempt.reading == READ_IN_CHAIN || attempt.reading == READ_CORRECTED;
    if (attempt.attempt >= (has_several ? DEMODULATOR_ATTEMPTS : 1) ||
        (attempt.reading == READ_ALONE && !is_in_chain(frame)) || is_too_faint_for(self, frame, attempt))
        return false;
    return framed_read(self, frame);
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
    const float most_esn0 = fminf(framed_least_esn0(self->word->format), 1) / 2;
    return frame->base.tentative && !(frame->base.esn0_db > 10 * log10f(most_esn0));
}

/* Another kind of carrier matches the sync word by chance now and then, but then the word is far weaker than
 * the data's `esn0`. */
static bool is_only_chance(const framed_demapper *self, const framed_frame *frame, float esn0)
{
    return may_be_false_alarm(self, frame, SURE_EVIDENCE) && !is_in_chain(frame) &&
           shortfall_of_word(self, frame, esn0) > N_DEVIATIONS;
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
    /* Once the channel is undone, the data is rightly stronger than the word was. */
    const bool is_undone =
        frame->attempt.reading == READ_CORRECTED || frame->attempt.reading == READ_EQUALISED;
    return !is_only_noise(self, frame) &&
           (is_undone || !is_only_chance(self, frame, powf(10, frame->base.esn0_db / 10)));
}

bool framed_demap(framed_demapper *self, framed_frame *frame, unsigned attempt)
{
    frame->base.n_codewords = self->word->format->n_codewords;
    /* No more than 0 dB is asked of the word, as echoes may spoil it and not the equalised data. */
    if (attempt == 0 && is_only_chance(self, frame, fminf(framed_least_esn0(self->word->format), 1))) {
        frame->base.esn0_db = NAN;
        frame->base.n_plot_points = 0;
        return false;
    }
    if (attempt == 0)
        begin_attempts(self, frame);
    else if (attempt > 1 || frame->attempt.reading != READ_IN_CHAIN || !framed_refit_carrier(self, frame))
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
