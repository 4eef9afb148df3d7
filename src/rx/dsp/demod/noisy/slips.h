/* The ways in which a noisy carrier may have slipped, between known symbols, to a phase at which the data
 * looks the same.
 *
 * Weak LLRs serve where a slip is in doubt for a short stretch. A long one is more than the code can fill in,
 * so each way through it is worth a decoding of its own:
 *
 *     way 0      all ways at once, each by its probability
 *     way 1      the likeliest
 *     later      the likeliest that takes a fork which no way before it took */
#pragma once

#include "rx/dsp/demod/phase_tracker.h"

enum { MAX_SLIP_WAYS = 6 };

/* What sets a way apart from those before it. */
typedef struct {
    phase_fork forks[MAX_SLIP_WAYS];
    size_t count;
} slip_forks;

/* For a tracker that has smoothed, and slips of `slip_turns`. Returns more than `way` if there is such a way,
 * and leaves the tracker smoothed along it. Otherwise returns how many ways there are. */
unsigned slips_take_way(phase_tracker *tracker, float slip_turns, unsigned way, slip_forks *taken);
