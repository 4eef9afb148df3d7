/* The ways of reading a frame: in its chain, alone, equalised, corrected, or with its sync word restored. */
#pragma once

#include "rx/framed/demap/work_space.h"

enum { N_DEVIATIONS = 4 }; /* As far as chance is taken to reach. */

/* Makes the frame's current attempt, and leaves the LLRs and the result in `self`. False if it has nothing to
 * offer. */
bool framed_read(framed_demapper *self, framed_frame *frame);

/* For a frame in its chain, of any modulation. Also gives the frequency that its symbols have lost. */
bool framed_take_symbols(framed_demapper *self, const framed_frame *frame, symbol_frame *layout,
                         double *lost_frequency);

/* After the first attempt has failed. True if another drift fits the frame clearly better. */
bool framed_refit_carrier(framed_demapper *self, framed_frame *frame);
