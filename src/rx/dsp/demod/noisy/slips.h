/* The ways in which a noisy carrier may have slipped, between known symbols, to a phase at which the data
 * looks the same.
 *
 * Weak LLRs serve where a slip is in doubt for a short stretch. A long one is more than the code can fill in,
 * so one way has to be chosen. The candidates are paths of the phase, drawn each by its probability: forward
 * filtering and backward sampling. The draws are the same for every frame. */
#pragma once

#include "rx/dsp/demod/phase_tracker.h"

enum { SLIP_PROBES = 16 };

typedef struct {
    int at_probe[SLIP_PROBES]; /* Among the tracker's phases, at evenly spaced steps. */
} slip_way;

/* For a tracker that has filtered, and not smoothed. Fills `path`, by step, with the draw of that number. */
slip_way slips_draw(const phase_tracker *tracker, unsigned number, int *path);

/* For the same, and slips of `slip_turns`: the way of that rank, from 0, by how many draws go that way.
 * Returns more than `rank` if there is one, and else how many there are: none if the way is in no doubt. It
 * spoils `path`. */
unsigned slips_find_likely(slip_way *way, const phase_tracker *tracker, float slip_turns, unsigned rank,
                           int *path);

/* Between observing and filtering: rules out every other way. */
void slips_impose(phase_tracker *tracker, const slip_way *way, float slip_turns);
