/* How well the sync word fits the matched filter's samples at one place, and with what carrier.
 *
 * The fit is the squared normalised correlation, which is the statistic of the generalised likelihood ratio
 * test for a known word at an unknown gain, phase and noise level. */
#pragma once

#include "rx/dsp/filter/interpolator.h"
#include "rx/framed/format.h"

enum { SAMPLES_PER_SYMBOL = 2 }; /* After the matched filter. */

/* sync_word_match reads this many samples before its guess, and after the word's end. */
enum { SYNC_MATCH_REACH = INTERPOLATOR_REACH + 4 };

typedef struct {
    const framed_format *format;
    interpolator between;
    bool is_timed; /* The symbols lie on even samples, with zeros between. */
} sync_word;

typedef struct {
    double place;     /* Of the word's first whole symbol, in samples. */
    double frequency; /* Cycles a symbol, with the mirroring undone. */
    float fit;        /* The share of the energy that the word explains: Es / (Es + N0) if it is there. */
    bool mirrored;
    bool is_late; /* The word starts on the second bit of the symbol before `place`. */
} sync_match;

static inline size_t sync_word_samples(const sync_word *word)
{
    return SAMPLES_PER_SYMBOL * word->format->n_sync_symbols;
}

/* The frequencies that a search must try lie this far apart. */
static inline double sync_word_frequency_step(const sync_word *word)
{
    return 0.5 / (double)word->format->n_sync_symbols;
}

/* Minus the logarithm of the chance that noise fits this well, and the inverse of that. */
float sync_word_evidence(const sync_word *word, float fit);
float sync_word_fit_for(const sync_word *word, float evidence);

/* Two matches of the same word at the same level differ in evidence by noise alone, but not by this much. */
bool is_clearly_stronger(const sync_word *word, float evidence, float other);

/* As that, but not between strong words, whose fits differ widely with the data beside them. */
bool fits_far_worse(const sync_word *word, float fit, float other);

typedef enum { FIRST_BITS, SECOND_BITS, WHOLE_WORD } word_part; /* Of each symbol. */

/* The word as samples on a carrier, in cycles a symbol: what a correlator looks for. */
void sync_word_template(const sync_word *word, word_part part, double frequency, float complex *samples);

/* The best match within a sample and a frequency step of the guess. */
sync_match sync_word_match(const sync_word *word, const float complex *samples, sync_match guess);

/* The best match within `slack` samples more. Returns its evidence, less what the wider choice adds. */
float sync_word_find_near(const sync_word *word, const float complex *samples, sync_match guess, size_t slack,
                          sync_match *found);

/* A match's standard errors, at the Cramer-Rao bound: in symbols, and in cycles a symbol. The second is the
 * bound for a tone (Rife and Boorstyn, 1974). */
double sync_match_timing_error(const sync_word *word, const sync_match *match);
double sync_match_frequency_error(const sync_word *word, const sync_match *match);
