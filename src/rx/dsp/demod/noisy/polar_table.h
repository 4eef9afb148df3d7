/* What a symbol says of the carrier's phase and of its own bits, exactly, by its radius and its angle.
 *
 * A symbol's angle only shifts these functions of the phase round the circle. So a row is tabulated for each
 * radius, and laid out twice over, and each symbol reads it from a place of its own. */
#pragma once

#include "rx/dsp/demod/phase_tracker.h"

enum { POLAR_RADII = 64, POLAR_KNOWN_ROW = POLAR_RADII };

typedef float polar_row[2 * TRACKER_PHASES]; /* By the carrier's phase less the symbol's angle. */

typedef struct {
    int n_phases;
    /* But for a constant. POLAR_KNOWN_ROW is for a known symbol times its conjugate, if that has size 1. */
    polar_row *log2_likelihood;
    polar_row *soft_bits[CONSTELLATION_MAX_BITS]; /* The chance of 0 less that of 1, given the phase. */
} polar_table;

typedef struct {
    const constellation *points;
    float noise;       /* N0 */
    float radius_step; /* Row i is for the radii from i steps up to the next. */
    int n_phases;      /* TRACKER_PHASES, or half as many. */
} polar_design;

void polar_table_init(polar_table *table, arena *memory);
void polar_table_fill_likelihoods(polar_table *table, const polar_design *design);
void polar_table_fill_soft_bits(polar_table *table, const polar_design *design);
