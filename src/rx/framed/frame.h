/* One frame on its way from track to deframe. */
#pragma once

#include "rx/dsp/carrier_curve.h"
#include "rx/framed/sync_word.h"
#include "rx/waveform.h"

#define MAX_CLOCK_ERROR 200e-6

/* The ways to demodulate a frame, in the order tried. */
typedef enum {
    READ_IN_CHAIN,  /* With what its neighbours tell, if it has any. */
    READ_ALONE,     /* They may be other bursts that happen to touch it. */
    READ_CORRECTED, /* With the channel undone blindly, which takes a long frame of white data. */
    READ_EQUALISED, /* By training on its sync word, which serves the shortest. */
    READ_RESTORED,  /* Without its sync word, if that is suspect. */
    N_READINGS,
} framed_reading;

typedef struct {
    framed_reading reading;
    unsigned attempt; /* The demodulator's. */
} framed_attempt;

typedef enum {
    WORD_CLEAR,
    WORD_DOUBTFUL, /* Found, but unlike its neighbours. */
    WORD_LOST,
} word_state;

/* Symbol i is turned by cycles + frequency * i. */
typedef struct {
    double cycles, frequency;
} carrier_phase;

enum { MAX_LIKELY_CARRIERS = 8 };

typedef struct {
    carrier_phase ranked[MAX_LIKELY_CARRIERS]; /* The best first. */
    unsigned count;
} carrier_list;

/* What a search for the drift replaces. */
typedef struct {
    carrier_curve curve;
    double continuous_frequency, frequency_error;
} frame_carrier;

typedef struct {
    waveform_frame base;

    /* From track. Places count from samples[0], and any mirroring is undone. */
    double samples_place; /* Of samples[0], on a count that only rises. */
    sync_match sync, next_sync;
    bool has_next_sync;
    word_state word;
    sync_match expected_sync; /* Where its chain puts the word, and how well that usually fits. */
    double period_samples;    /* Of its chain, */
    bool has_period;          /* if that has measured one. */
    /* In its middle. With no drift, the mean over the latest n_averaged_words sync words, its own included.
     */
    double continuous_frequency;
    double n_averaged_words;
    carrier_estimate trend; /* In its middle too, by a line through the chain's words. */
    double drift_error;     /* How far that line's drift may be off. */
    double symbol_rate_hz;
    double mixer_hz; /* What was taken off the carrier, above the options' frequency_offset_hz. */
    float complex *samples;

    /* From demap. */
    framed_attempt attempt;
    /* In symbols from its middle: its carrier, or zeros unless that drifts; and what `samples` have lost. */
    carrier_curve curve, removed;
    enum { REFIT_NONE, REFIT_IN_USE, REFIT_SET_ASIDE } refit;
    frame_carrier other_carrier; /* After a refit: the one that is not in use. */
    float first_esn0_db;         /* Of attempt 0. */
    carrier_list restored_carriers;
    /* check holds back a codeword that may come of a slip. If no attempt does better, they all run again, and
     * it takes their word. */
    enum { DOUBT_NONE, DOUBT_RAISED, DOUBT_DROPPED } doubt;
} framed_frame;

static inline size_t framed_frame_samples(const framed_format *format)
{
    return SAMPLES_PER_SYMBOL * format->n_symbols;
}

/* How far the next sync word may lie from where the nominal clock puts it, in samples. */
static inline size_t framed_slack_samples(const framed_format *format)
{
    return (size_t)(MAX_CLOCK_ERROR * (double)framed_frame_samples(format) + 0.5);
}

/* `samples` reach this far before the frame, and after the next sync word. */
static inline size_t framed_margin_samples(const framed_format *format)
{
    enum { FILTER_REACH = 24 }; /* The interpolator's and the equaliser's. */
    return FILTER_REACH + 2 * framed_slack_samples(format);
}

static inline size_t framed_kept_samples(const framed_format *format)
{
    return framed_frame_samples(format) + SAMPLES_PER_SYMBOL * format->n_sync_symbols +
           2 * framed_margin_samples(format);
}
