/* A frame's last attempt, for when its data says next to nothing of the phase and it has no pilots. The
 * carrier is taken to be steady, and the code's parity checks choose its frequency. Only for the host. */
#pragma once

#include "rx/dsp/demod/work_space.h"

/* The work space holds the frame and its code, and the cells are not yet corrected. True if the checks agree
 * with a frequency, relative to the cells' carrier. The cells are then corrected for it. */
bool steady_search(demodulator *work, const frequency_prior *prior, float *frequency);

/* Frequencies closer than this give much the same LLRs. */
float steady_search_tolerance(const demodulator *work);
