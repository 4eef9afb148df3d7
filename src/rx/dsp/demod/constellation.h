/* A modulation's points. */
#pragma once

#include <stddef.h>

#include "qcrx/status.h"
#include "rx/dsp/lane_math.h"

enum { CONSTELLATION_MAX_BITS = 8, CONSTELLATION_MAX_POINTS = 1 << CONSTELLATION_MAX_BITS };

typedef struct {
    unsigned n_bits;
    int liquid_scheme; /* The modulation_scheme that it came from; 0 for a table of our own. */
    /* By label, at unit mean energy. A symbol's first bit is its label's highest. */
    complex_float points[CONSTELLATION_MAX_POINTS];
} constellation;

HOST_DEVICE size_t constellation_size(const constellation *table)
{
    return (size_t)1 << table->n_bits;
}

/* From liquid-dsp's name for it, such as "qam16". Differential schemes have no fixed points: refused. */
qcrx_status constellation_from_liquid(constellation *table, const char *name);

void constellation_normalise(constellation *table); /* Scales it to unit mean energy. */

size_t constellation_nearest_label(const constellation *table, complex_float value);
