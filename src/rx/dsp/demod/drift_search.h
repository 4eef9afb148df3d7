/* Finds the frequency, drift and jerk of one frame's carrier, when Doppler may bend its phase by more than
 * the demodulator's tracker follows. It runs on the host only.
 *
 * It is a stack-slide search: cut the frame into segments, take the likelihood of each frequency in each,
 * and add those up along every curve. Longer segments then refine the best curve. */
#pragma once

#include "rx/dsp/carrier_curve.h"
#include "rx/dsp/demod/evidence.h"

typedef struct {
    carrier_estimate carrier;
    double drift_error;   /* About four standard deviations. */
    double removed_drift; /* What was taken off before. The jerk to expect goes with the whole. */
    double symbol_rate_hz;
    size_t n_symbols;
} drift_prior;

typedef struct {
    carrier_curve curve; /* In symbols from the middle of the frame. */
    double frequency_error;
} drift_finding;

/* Gives the frame's evidence with a carrier taken off, or NULL if there is none. */
typedef struct {
    const phase_evidence *(*load)(void *context, const carrier_estimate *carrier);
    void *context;
} evidence_source;

bool drift_may_matter(const drift_prior *prior);

/* True if it found a curve that fits clearly better than any with the prior's own drift. It returns false at
 * once unless the drift may matter. */
bool drift_search(evidence_source source, const drift_prior *prior, drift_finding *found);

/* The same on a frame of symbols, in a demodulator's work space. */
bool drift_search_symbols(demodulator *work, const symbol_frame *frame, const drift_prior *prior,
                          drift_finding *found);
