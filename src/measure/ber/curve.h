/* What a sweep knows of one curve so far, and the rows of results that it makes of that. */
#pragma once

#include "measure/ber/point.h"

typedef struct {
    const ber_plan *plan;
    uint32_t index;
    bool is_described;
    curve_facts facts;
    char devices[RECORD_TEXT_BYTES]; /* Each kind that has run its frames, joined by " + ". */
    ber_point *points;               /* One for each of the plan's. */
    uint32_t n_wanted; /* The first points: fewer than all once `min-fer` has ended the curve. */
} ber_curve;

/* Takes the first facts that come. Refuses those of a worker whose counts would differ. */
qcrx_status ber_curve_check_facts(ber_curve *curve, const curve_facts *facts);

void ber_curve_add_device(ber_curve *curve, const char *name);

bool ber_curve_point_is_done(const ber_curve *curve, uint32_t point); /* Or is not wanted. */

/* Call it for each point in turn, once that is done. */
void ber_curve_end_if_low(ber_curve *curve, uint32_t point);

/* The point's counts and rates, and all its settings. It needs at least one frame. */
void ber_curve_get_row(const ber_curve *curve, uint32_t point, record *row);
