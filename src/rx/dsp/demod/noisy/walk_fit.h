/* The random walk, frequency and drift that best explain a frame's phase. */
#pragma once

#include "rx/dsp/demod/noisy/polar_frame.h"

typedef struct {
    carrier_offset offset;
    float walk_deg;   /* The rms change each symbol. */
    bool is_slipping; /* The phase is in more doubt than noise alone would leave. */
    bool is_loose;    /* More than steps of whole cells are made for. */
    double lead_nats; /* If loose: how much likelier it is than a steady carrier. */
} walk_fit;

/* A glance, in steps of whole cells: true if the carrier is steady at what the frequency search found. */
bool walk_fit_is_needless(phase_tracker *tracker, const phase_evidence *evidence, float searched_frequency);

/* Starts from the cells' own carrier, or from what the frequency search found. `data_run` is the most symbols
 * from one known run to the next, or 0. */
walk_fit walk_fit_find(polar_frame *symbols, phase_tracker *tracker, const phase_evidence *evidence,
                       float searched_frequency, size_t data_run);

/* For evidence that only cells can hold, up to TRACKER_COARSE_ORDER. Returns the likeliest walk, and leaves
 * the tracker as phase_tracker_observe_cells does, at the offset that goes with it. */
float walk_fit_follow_cells(phase_tracker *tracker, const phase_evidence *evidence);
