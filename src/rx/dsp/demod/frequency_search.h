/* The frequencies at which a frame's phase evidence adds up best.
 *
 * A periodogram would trust the phase over a whole segment and not at all between segments. This carries
 * a von Mises belief along the frame instead, which fades as phase noise would have it, and scores each
 * frequency by how well the belief foresees the evidence. So one recursion weighs the turning within a
 * header, the comb between headers or pilots, and each harmonic of the data.
 *
 * The belief's recursion is the Tikhonov approximation of Colavolpe, Barbieri and Caire (2005). */
#pragma once

#include "rx/dsp/demod/evidence.h"

enum { MAX_FREQUENCY_CANDIDATES = 12 };

#define MAX_SEARCH_RANGE (0.4 / CELL_SYMBOLS) /* Past it, known symbols cancel within their cell. */

typedef struct {
    float frequency; /* Cycles a symbol, relative to the cells' carrier. */
    float score;     /* Log-likelihood with the prior, but for a constant. */
} frequency_candidate;

/* What was believed before: a Gaussian with heavy tails, cut off at `range` from its centre. */
typedef struct {
    float centre, deviation, range;
} frequency_prior;

typedef struct {
    frequency_candidate ranked[MAX_FREQUENCY_CANDIDATES]; /* At least one, the best first. */
    size_t count;
} frequency_list;

typedef struct {
    frequency_list found;

    /* Work space. */
    frequency_list rough;
    float spread; /* Of the rough scores. */
    float *scores;
    split_complex steps;
} frequency_search;

TWIN void frequency_search_init(frequency_search *search, arena *memory, size_t max_symbols);

/* Uses the first n_terms. `longest_data_run` is the most symbols between two runs of known ones. */
TWIN void frequency_search_run(frequency_search *search, const phase_evidence *evidence, size_t n_terms,
                               size_t longest_data_run, const frequency_prior *prior);

TWIN float frequency_log_prior(const frequency_prior *prior, float frequency);
