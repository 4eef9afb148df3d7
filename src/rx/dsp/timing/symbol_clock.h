/* From timing vectors to the instants of the symbols: it smooths the timing, and unwraps it so that no symbol
 * is lost or taken twice. It sees no samples. */
#pragma once

#include "rx/dsp/timing/band_edge.h"
#include "rx/dsp/timing/timing_curve.h"

enum { CLOCK_MAX_SEGMENTS = MAX_SEGMENTS + TIMING_MAX_WINDOW }; /* The most that one call times. */

/* How many later segments a symbol waits for. */
typedef enum {
    LOOK_FAR,     /* A whole window, which a signal's first symbols need. */
    LOOK_NEAR,    /* A few, to see a jump coming. */
    LOOK_NOWHERE, /* None: nothing more will come. */
} look_ahead;

typedef struct {
    timing_curve curve;
    uint64_t segment; /* The next to be timed. */
    int phase;        /* The offset of the one before, modulo a period. */
} symbol_clock;

/* Forgets everything. The arguments are timing_curve_start's. */
void symbol_clock_start(symbol_clock *clock, double rolloff, double slope);

/* Takes the next segments' vectors. Writes the offsets of the segments that it can now time, and returns how
 * many. */
size_t symbol_clock_advance(symbol_clock *clock, const float complex *vectors, size_t n_segments,
                            look_ahead look, symbol_offset offsets[CLOCK_MAX_SEGMENTS]);

bool symbol_clock_is_slipping(const symbol_clock *clock);
