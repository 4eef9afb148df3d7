/* What unknown data says about the carrier's phase.
 *
 * A ring of h evenly spaced points looks the same after 1/h of a turn, so the data shows h times the phase.
 * A symbol r e^(j phi) adds 2 Re(w(r) e^(j h (phi - phase))) to the log-likelihood, where w(r) is the mean
 * of e^(-j h phi) at that radius when the phase is 0. That is the likelihood's Fourier series, cut short:
 * near a code's threshold the rest holds next to nothing, and above it the cut errs towards doubt.
 *
 * With one harmonic this is the estimator of Viterbi and Viterbi (1983), with w(r) as its nonlinearity. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "rx/dsp/demod/constellation.h"
#include "rx/dsp/lane_math.h"

enum { MAX_HARMONICS = 3, MAX_HARMONIC_ORDER = 32, RADIUS_BINS = 64 };

typedef struct {
    unsigned order;
    lane_complex direction;    /* w(r) is this unit phasor */
    float weight[RADIUS_BINS]; /* times a real weight. */
} harmonic;

typedef struct radial_model radial_model;

typedef struct {
    harmonic harmonics[MAX_HARMONICS]; /* The strongest first. */
    size_t n_harmonics;
    bool is_partial; /* They hold less than half of what the data says about a phase that is nearly known. */
    float bins_per_radius;

    constellation table; /* What it was made for. */
    int esn0_db;
    radial_model *model; /* Work space. */
} harmonic_set;

TWIN void harmonics_init(harmonic_set *set, arena *memory);

/* Does nothing if the set already suits the constellation and, to the nearest decibel, the noise. */
TWIN void harmonics_design(harmonic_set *set, const constellation *table, float noise);

TWIN bool has_constant_envelope(const constellation *table);
