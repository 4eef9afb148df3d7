/* Keeps track of a carrier's scrambling code, for the track stage. A frame's pilots, or a dummy frame's body,
 * are checked against the code in use, and searched if they do not prove it. Each frame is judged alone, so
 * dummies that hold other symbols prove nothing, however often they repeat them. */
#pragma once

#include "rx/dsp/front_end.h"
#include "rx/dvbs2/modcod.h"
#include "rx/dvbs2/options.h"

enum { GOLD_SCOUT_MAX_WAIT_SYMBOLS = 16 * DVBS2_MAX_FRAME_SYMBOLS };

typedef struct gold_scout gold_scout;

qcrx_status gold_scout_create(gold_scout **out, const waveform_options *options);
void gold_scout_destroy(gold_scout *scout); /* Accepts NULL. */

void gold_scout_restart(gold_scout *scout); /* At each new lock, which may be on another carrier. */

gold_choice gold_scout_choice(const gold_scout *scout);

const uint8_t *gold_scout_scrambling(const gold_scout *scout); /* That code's quarter turns. */

/* For a frame that the symbol clock does not time. Its body starts at `instant`. Both are in periods. */
typedef struct {
    const symbol_sampler *sampler;
    double instant, step;
    double end_error; /* How far from that line its last symbol may lie. */
} own_timing;

/* A frame that lies wholly in the front end's window. */
typedef struct {
    uint64_t place;
    const dvbs2_mode *mode;
    double frequency; /* In cycles a symbol, as the symbols stand. */
    bool inverted;
    const own_timing *timing; /* Usually NULL. */
} sighted_frame;

/* Takes frames in order, and passes over any that it has seen. Once the code is known, it reads about one a
 * second. */
void gold_scout_examine(gold_scout *scout, front_end *front, const sighted_frame *frame);

/* Whether the frame at `place` should be held back until the one at *next_place has been examined. */
bool gold_scout_waits(const gold_scout *scout, const front_end *front, uint64_t place, uint64_t *next_place);
void gold_scout_stop_waiting(gold_scout *scout); /* Until the next restart. */
