/* Carries a stream over sync words that a fade or interference took.
 *
 * A missing word is taken to be where the stream's rhythm puts it, for as long as the level holds and nothing
 * else starts there. A later word that falls in step confirms the frames between, and sharpens their places.
 */
#pragma once

#include "rx/framed/track/rhythm.h"

enum { FLYWHEEL_FRAMES = 8 }; /* How many words in a row it can confirm, and how far back it can go. */

/* A stream as of its latest frame. Places count from samples[0]. */
typedef struct {
    const sync_word *word;
    const float complex *samples;
    sync_match last; /* At the stream's mean frequency. */
    rhythm beat;
    float power;  /* Of its data. */
    double drift; /* Cycles a symbol, each symbol. */
} stream_view;

typedef enum {
    STREAM_UNDECIDED, /* More samples will tell. */
    STREAM_ENDED,     /* There is no next frame. */
    STREAM_CUT,       /* There seems to be one, and the samples end before a word confirms it. */
    STREAM_UNCONFIRMED,
    STREAM_CONFIRMED,
} stream_verdict;

typedef struct {
    double last_frame; /* The last place at which a frame is whole, and has been searched. */
    double end;        /* Of the samples. */
    double rival;      /* Where another signal starts. */
    bool ends_run;
} stream_bounds;

/* Judges the frame after the stream's latest, and finds its place. */
stream_verdict flywheel_look_ahead(const stream_view *stream, const stream_bounds *bounds, double *place);

/* How many frames the stream seems to have had before its latest, from `first_place` on. */
size_t flywheel_look_back(const stream_view *stream, double first_place);

/* The stream's level, from its latest frame and up to `n_before` more. */
float flywheel_power(const stream_view *stream, size_t n_before);
