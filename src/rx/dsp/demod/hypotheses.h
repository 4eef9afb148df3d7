/* The carriers that could explain a frame, each with its frequency, drift and phase noise, by likelihood. */
#pragma once

#include "rx/dsp/demod/frequency_search.h"
#include "rx/dsp/demod/phase_tracker.h"

typedef struct {
    carrier_offset offset;
    float walk_deg;
    double log_likelihood;
} hypothesis;

typedef struct {
    hypothesis
        ranked[2 * MAX_FREQUENCY_CANDIDATES]; /* The best first; none that is far worse, and no two alike. */
    size_t count;
} hypothesis_list;

/* Follows each of the candidates through the frame, and fits it. */
void weigh_hypotheses(hypothesis_list *list, phase_tracker *tracker, const phase_evidence *evidence,
                      const frequency_list *candidates, const frequency_prior *prior);
