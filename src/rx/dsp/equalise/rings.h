/* The symbols' magnitudes as a mixture of Rice distributions, one for each ring of the constellation. That
 * gives the signal, the noise and the rings' radii without the carrier's phase. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "rx/dsp/demod/constellation.h"

enum { MAX_RINGS = 32, MAX_BANDS_OF_RINGS = 8, MAX_DISTINCT_RINGS = 3, MAGNITUDE_BINS = 128 };

typedef struct {
    size_t count;
    float radius[MAX_RINGS], share[MAX_RINGS]; /* The innermost first. */
    uint8_t band[MAX_RINGS]; /* An amplifier is taken to give the rings of a band one gain. */
    uint8_t of_label[CONSTELLATION_MAX_POINTS];
} ring_set;

/* If the constellation has more than MAX_RINGS, the closest count as one. */
void ring_set_init(ring_set *rings, const constellation *table);

static inline bool rings_can_move(const ring_set *rings)
{
    return rings->count > 1;
}

typedef struct {
    float bins_per_radius;
    float count[MAGNITUDE_BINS]; /* The last bin takes all that is beyond the others, and is left out. */
} magnitude_histogram;

/* At the symbols' own level. */
typedef struct {
    float radius[MAX_RINGS];
    float signal, noise; /* Powers. */
    bool has_moved;      /* The radii are not in the constellation's proportions. */
    /* By bin: the expected point lies in the symbol's own direction, at this radius. */
    float expected_radius[MAGNITUDE_BINS];
} ring_fit;

static inline float radius_of_bin(const magnitude_histogram *histogram, int bin)
{
    return ((float)bin + 0.5f) / histogram->bins_per_radius;
}

/* Many rings blur into one hump, which almost any noise explains. The fit then needs a start. */
static inline bool rings_may_blur(const ring_set *rings)
{
    return rings->count > MAX_DISTINCT_RINGS;
}

/* The histogram must not be empty. `first_noise` is over the signal, or 0 to start from the moments. */
void rings_fit(ring_fit *fit, const ring_set *rings, const magnitude_histogram *histogram, float first_noise);
