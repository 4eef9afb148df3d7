/* The track stage's choice of frames among the detector's matches, for continuous signals and bursts alike.
 *
 * Each frame looks for a sync word just after itself, with far less evidence than a search needs; that
 * chains a continuous signal together, and flywheel.h carries it over words that are lost. A match inside a
 * frame is passed over unless it is a real rival. Where the evidence leaves doubt, a frame is emitted as
 * tentative, and the decoder settles it. */
#pragma once

#include "rx/framed/frame.h"
#include "rx/framed/tuner.h"

typedef struct frame_finder frame_finder;

typedef struct {
    const float complex *samples; /* They follow those of the block before. */
    size_t n_samples;
    const sync_match *matches; /* Places count from samples[0]. */
    size_t n_matches;
    bool ends_run;
    tuner_grid grid; /* These are for the frames. */
    double symbol_rate_hz, mixer_hz;
} searched_block;

typedef struct {
    bool locked; /* In a continuous signal, or just after a burst. */
    bool mirrored;
    uint64_t n_losses;     /* Continuous signals that broke off. */
    double n_idle_symbols; /* Since the end of the latest sure frame, or since the search began. */
    /* Cycles a symbol in the newest samples, if the latest frame was in a continuous signal; else 0. */
    double continuous_frequency;
    bool drifts;
} finder_state;

/* `word` must outlive it. NULL means out of memory. */
frame_finder *finder_create(const sync_word *word, size_t max_block_samples);
void finder_destroy(frame_finder *self); /* Accepts NULL. */

/* Forgets the signal, as at the end of a run. */
void finder_restart(frame_finder *self);

/* The mixer is about to move up by `frequency`, in cycles a symbol, with no step in its phase at the next
 * block's first sample. Turns the samples held to match. */
void finder_shift(frame_finder *self, double frequency);

/* The carrier is at the mixer and drifts as tune has found, though it shows no frame yet. */
void finder_expect_drift(frame_finder *self, const tuner_news *news);

/* Emits each frame once its samples and those of a next sync word are here. */
finder_state finder_advance(frame_finder *self, const searched_block *block, const frame_emitter *frames);
