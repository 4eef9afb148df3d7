/* How much like a carrier a hump is. */
#pragma once

#include "rx/band/survey/hump.h"
#include "rx/band/survey/survey.h"

enum {
    LEAST_WIDTH = SURVEY_LEAST_BINS - 1, /* As measured. */
    /* In chi-squared, at each edge. The second is for a hump that has a likelier cause than a carrier. */
    SURE_EVIDENCE = 12,
    STRONG_EVIDENCE = 30,
};

/* Tops over bases. The less a hump stands out, the more its shape must say for it. */
#define LEAST_SQUARE_RATIO 1.4
#define LEAST_ROUND_RATIO 3.0

#define LEVEL_RIPPLE 0.12 /* A top with less is level. */

static inline double ripple_of(const hump *h)
{
    return fmax(h->sides[LOWER].edge.ripple, h->sides[UPPER].edge.ripple);
}

static inline double ratio_of(const hump *h)
{
    return h->top / h->base;
}

/* For a carrier and against ripple, at the edge that says less. */
static inline double evidence_of(const hump *h)
{
    return fmin(h->sides[LOWER].edge.over_wave, h->sides[UPPER].edge.over_wave);
}

/* Fits both edges of a hump that has its outline and its flanks, and so gives it its shape. A round one keeps
 * its outline. Returns whether the hump is more than chance. */
bool fit_hump(const band_spectrum *spectrum, hump *h);

/* Whether its two sides fall about as far. */
bool is_balanced(const hump *h);
