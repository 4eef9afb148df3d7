/* The carriers that could explain a frame, each with its frequency, drift and phase noise, by likelihood. */
#pragma once

#include "rx/dsp/demod/frequency_search.h"
#include "rx/dsp/demod/phase_tracker.h"

enum { FORKED_HYPOTHESES = 2, MAX_HYPOTHESES = 2 * (MAX_FREQUENCY_CANDIDATES + FORKED_HYPOTHESES) };

typedef struct {
    carrier_offset offset;
    float walk_deg;
    double log_likelihood;
    phase_fork fork;
} hypothesis;

typedef struct {
    hypothesis ranked[MAX_HYPOTHESES]; /* The best first; none that is far worse, and no two alike. */
    size_t count;
} hypothesis_list;

/* Follows each of the candidates through the frame, and fits it. The team shares the list. */
TWIN void weigh_hypotheses(hypothesis_list *list, phase_tracker *tracker, const phase_evidence *evidence,
                           const frequency_list *candidates, const frequency_prior *prior);

/* Whether one of the first `count` is a carrier with no drift and next to no phase noise, at that frequency.
 */
TWIN bool has_steady_hypothesis(const hypothesis_list *list, size_t count, float frequency, float tolerance);

/* Adds the likeliest ways in which the best hypotheses may have slipped to a phase at which the data looks
 * the same. The best stays the best. */
TWIN void add_slipped_hypotheses(hypothesis_list *list, phase_tracker *tracker,
                                 const phase_evidence *evidence);
