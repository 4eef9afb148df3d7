/* Each cell's log-likelihood of the carrier's phase, as a short Fourier series. */
#pragma once

#include "rx/dsp/demod/cells.h"
#include "rx/dsp/demod/harmonics.h"

enum { MAX_TERMS = 1 + MAX_HARMONICS };

/* A cell's term adds Re(value e^(-j order phase)). The first term, of order 1, is the known symbols'. */
typedef struct {
    const cell_frame *cells;
    size_t n_terms;
    unsigned order[MAX_TERMS];
    split_complex values[MAX_TERMS];
    harmonic_set harmonics;
} phase_evidence;

/* A carrier relative to the one that the cells were loaded with, in the units of carrier_estimate. */
typedef struct {
    float frequency, drift;
} carrier_offset;

LANE_INLINE float offset_turns(carrier_offset offset, float time)
{
    return time * (offset.frequency + offset.drift * time / 2);
}

TWIN void evidence_init(phase_evidence *evidence, const cell_frame *cells, arena *memory, size_t max_symbols);

TWIN void evidence_from_known(phase_evidence *evidence);

/* Adds the terms of the data, whose noise is about `noise`. */
TWIN void evidence_add_harmonics(phase_evidence *evidence, const constellation *table, float noise);

/* Once the phase is nearly right: takes soft decisions on the first `n_symbols`, rounded up to whole
 * cells, for known symbols. */
TWIN void evidence_add_decisions(phase_evidence *evidence, const constellation *table, size_t n_symbols);

TWIN unsigned evidence_highest_order(const phase_evidence *evidence);

/* Takes an offset off one term, and adds up its cells in steps, of a power of two up to CHUNK_CELLS.
 * `sums` needs room for every cell. */
TWIN void evidence_sum_steps(split_complex sums, const phase_evidence *evidence, size_t term,
                             carrier_offset offset, size_t step_cells);
