/* A sweep's counts on disk, from which it goes on after a stop or a kill. */
#pragma once

#include "measure/ber/curve.h"

/* Both take all the curves of a plan that names a checkpoint, once they are described. */

/* Gives the points their saved counts; a missing or empty file has none. The plan may have higher limits, and
 * more points or curves at its end. Any other difference is refused by name. */
qcrx_status checkpoint_load(ber_curve *curves);

/* Replaces the file in one step, so that a kill leaves the old one or the new one. */
qcrx_status checkpoint_save(const ber_curve *curves);
