/* The carrier's phase along a frame: the forward-backward algorithm (Bahl, Cocke, Jelinek and Raviv, 1974)
 * over a circle of discrete phases, between which the carrier walks at random. As it keeps every phase alive,
 * later evidence undoes what would be a loop's slip.
 *
 *     observe   likelihood[step][phase] = exp(the step's evidence at that phase)
 *     filter    forwards: weigh the belief by the step's likelihood, keep it, and blur it by the walk
 *     smooth    backwards: the same; the phase is the circular mean of both beliefs' product */
#pragma once

#include "rx/dsp/demod/evidence.h"

enum { TRACKER_PHASES = 256, TRACKER_COARSE_ORDER = 8 };

typedef float phase_row[TRACKER_PHASES];

typedef enum {
    TRACK_FINELY,   /* Steps of 64 symbols. */
    TRACK_NORMALLY, /* 128 symbols. */
    TRACK_COARSELY, /* 256 symbols and half the phases: for harmonics up to TRACKER_COARSE_ORDER. */
} tracking_grain;

typedef struct {
    const cell_frame *cells;
    carrier_offset offset; /* The walk is about this. */
    unsigned step_symbols;
    float reach_deviations; /* The walk is cut off this far from its mean. */
    size_t n_steps;
    int n_phases;
    float walk_deg;
    double log_scale;      /* What the likelihoods were divided by. */
    phase_row *likelihood; /* By step. */
    phase_row *belief;     /* By step: from it and those before; once smoothed, from all. */
    float *turns, *doubt;  /* By step, from phase_tracker_smooth: the walk, and its variance in radians. */
    split_complex sums[MAX_TERMS];
    phase_row *cosine, *sine; /* By harmonic order. */
    cell_phases phases;
} phase_tracker;

TWIN void phase_tracker_init(phase_tracker *tracker, const cell_frame *cells, arena *memory,
                             size_t max_symbols);
/* With room for shorter steps than phase_tracker_observe takes. */
TWIN void phase_tracker_init_steps(phase_tracker *tracker, const cell_frame *cells, arena *memory,
                                   size_t max_symbols, size_t max_steps);
TWIN void phase_tracker_tabulate(phase_tracker *tracker); /* Once, when it has its memory. */

/* These three run in order. A short frame gets shorter steps than were asked for. */
TWIN void phase_tracker_observe(phase_tracker *tracker, const phase_evidence *evidence, carrier_offset offset,
                                tracking_grain grain);
/* `walk_deg` is the phase's rms change each symbol. Returns the log-likelihood of that and of the offset. */
TWIN double phase_tracker_filter(phase_tracker *tracker, float walk_deg);
TWIN void phase_tracker_smooth(phase_tracker *tracker);

/* On the host: observes as TRACK_COARSELY does, but with a step for each cell, for which it must have room.
 */
void phase_tracker_observe_cells(phase_tracker *tracker, const phase_evidence *evidence,
                                 carrier_offset offset);

/* For an observer of another kind, on the host. Returns the log2 of what it divided the likelihoods by. */
float phase_tracker_set_step(phase_tracker *tracker, size_t step, const phase_row log2_likelihood);

/* The offset that leaves the smoothed walk the least to do over the first `n_symbols`. Its drift changes
 * only if `bend`. */
TWIN carrier_offset phase_tracker_refit(const phase_tracker *tracker, size_t n_symbols, bool bend);

/* Where the data's phase may have taken another way: at one place, it lay within a range. */
typedef struct {
    size_t symbol;
    float from_turns, width_turns; /* Relative to the offset. A width of 0 is no fork. */
    float probability;
} phase_fork;

/* The likeliest place where the phase was about `slip_turns`, of either sign, from the smoothed walk. */
TWIN phase_fork phase_tracker_find_fork(const phase_tracker *tracker, float slip_turns);

/* Between observing and filtering: rules out every other way. */
TWIN void phase_tracker_take_fork(phase_tracker *tracker, const phase_fork *fork);

/* Offset and walk together. Valid until the next call. */
TWIN const cell_phases *phase_tracker_phases(phase_tracker *tracker);
