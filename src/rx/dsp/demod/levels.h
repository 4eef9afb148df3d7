/* Signal and noise levels, found without the carrier: the M2M4 estimator (Pauluzzi and Beaulieu, 2000) on the
 * data, joined with the scatter of the known symbols, which holds where the rings have moved.
 *
 * A gain step, a fade or a silence splits a frame into stretches, each with levels of its own. Cells that
 * fit no stretch are erased. */
#pragma once

#include "rx/dsp/demod/cells.h"

enum { MAX_STRETCHES = 16 };

typedef struct {
    size_t first_cell, n_cells;
    size_t n_data_symbols; /* In cells that are not erased. */
    float power;           /* Of signal and noise together, as they came. */
    float noise;           /* N0, with the data at unit energy. */
} stretch;

typedef struct {
    stretch stretches[MAX_STRETCHES];
    size_t n_stretches;
    float noise; /* That of the stretch with the most data. NaN if everything is erased. */

    /* Work space, by cell, of the data alone. */
    float *energy, *squared_energy, *n_data, *split_cost;
} frame_levels;

typedef enum {
    LEVEL_FROM_ENVELOPE,      /* PSK: all that moves the envelope is noise. */
    LEVEL_FROM_DATA_POWER,    /* Less the noise. The known symbols' own level may differ. */
    LEVEL_FROM_KNOWN_SYMBOLS, /* For data whose mean energy need not be the constellation's. */
} level_method;

TWIN void levels_init(frame_levels *levels, arena *memory, size_t max_symbols);

/* Brings the data to unit energy, erases, and sets each cell's precision. */
TWIN void levels_measure(frame_levels *levels, cell_frame *cells, const constellation *table,
                         level_method method);

/* Once the phase is corrected: one step of expectation-maximisation on gain and noise, from soft decisions
 * on about `n_symbols` of each stretch. */
TWIN void levels_refine(const frame_levels *levels, cell_frame *cells, const constellation *table,
                        size_t n_symbols);
