/* The paths by which a header arrives: its score at each symbol before and after the place where it was
 * found, which shows the channel's power delay profile. A frame belongs on the strongest. */
#pragma once

#include "rx/dsp/front_end.h"
#include "rx/dvbs2/sync/header_detector.h"

enum { HEADER_ECHO_SYMBOLS = 100 }; /* A path may be so much earlier or later. */

typedef struct {
    float scores[2 * HEADER_ECHO_SYMBOLS + 1];
    int strongest; /* In symbols after the place. */
} header_paths;

typedef struct {
    uint64_t first, end;
} symbol_range;

/* Headers a few of its own frames away count too, if the symbols `held` include them. */
void header_paths_measure(header_paths *paths, front_end *front, symbol_range held, uint64_t place,
                          const header_match *match);

/* True if a header on the strongest path at `place` also arrives at `other`, or if those are the same. */
bool header_paths_join(const header_paths *paths, uint64_t place, uint64_t other);
