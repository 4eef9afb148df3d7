/* A PLFRAME whose carrier drifts in a way that the headers could not tell. */
#pragma once

#include "rx/dsp/demod/demodulator.h"
#include "rx/dvbs2/frame.h"

/* For a frame that has failed; `symbols` describes it. If another drift fits it clearly better, writes that
 * carrier to both, and marks the frame as refitted. It costs nothing if the drift is known well enough. */
void dvbs2_refit_carrier(demodulator *scratch, dvbs2_frame *frame, symbol_frame *symbols);

/* Goes back, once, to the carrier that was given, as chance patterns in the data may have misled the search.
 * False if there is nothing to go back to. */
bool dvbs2_restore_carrier(dvbs2_frame *frame, size_t n_symbols);
