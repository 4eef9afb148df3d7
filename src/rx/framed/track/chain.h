/* A place where a frame may start, with what is known of the chain of sync words that it belongs to. */
#pragma once

#include "rx/dsp/carrier_model.h"
#include "rx/framed/track/rhythm.h"

#define LIKELY_EVIDENCE 20.0f /* Noise seldom reaches it. */
#define SURE_EVIDENCE 32.0f   /* Noise never reaches it. */

enum { CONTINUOUS_FRAMES = 3 }; /* A chain this long is a continuous signal, and its end a loss of lock. */

typedef struct {
    sync_match match;
    size_t n_frames_before; /* In its chain. */
    float evidence_before;  /* Of the chain's previous word. */
    double mean_frequency;  /* At this word: the mean of the chain's, or their trend once that drifts. */
    carrier_model trend;    /* Its time is 0 at this word. */
    rhythm beat;
    bool is_lost;        /* The match is the flywheel's guess. */
    bool is_believed;    /* Its chain has had a word that is hardly chance. */
    bool is_stream;      /* Its chain has had a frame that was sure, with a clear word after it. */
    bool has_broken_off; /* Its chain has, and no clear word has come since. */
} candidate;

/* `trend` has no measurement yet. */
candidate chain_start(const sync_word *word, sync_match first, const carrier_model *trend);

/* The candidate after `from`, whose word was found. */
candidate chain_link(const sync_word *word, const candidate *from, sync_match next);

/* The one at `place`, whose word was not. Its rhythm is still that of `near`. */
candidate chain_guess(const candidate *near, double place);

/* The sync word of the next frame (direction 1) or of the one before (-1), at any frequency that the drift
 * may have reached. Returns its evidence, less what the choice adds. */
float chain_find_neighbour(const sync_word *word, const float complex *samples, const candidate *from,
                           int direction, sync_match *found);

/* The mixer moves up by `frequency`, in cycles a symbol. */
void chain_shift(candidate *c, double frequency);

static inline double chain_next_place(const candidate *c)
{
    return c->match.place + rhythm_samples_to(&c->beat, 1);
}

static inline bool chain_is_continuous(const candidate *c)
{
    return c->n_frames_before + 1 >= CONTINUOUS_FRAMES;
}

/* Tells a frame of its sync words and its chain. Its samples start at `first_place`. `next` may be NULL. */
void chain_describe(const sync_word *word, const candidate *c, const candidate *next, double first_place,
                    framed_frame *frame);
