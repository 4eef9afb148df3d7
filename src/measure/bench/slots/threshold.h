/* The Es/N0 at which a decoder loses one transport block in ten, which is where links are run. */
#pragma once

#include "measure/bench/slots/load.h"

#define SLOT_TARGET_BLER 0.1

/* By bisection, to 1/32 dB. The blocks that it can afford leave more doubt than that. */
qcrx_status slot_find_threshold(double *esn0_db, qcrx_nr_decoder *decoder, bool is_gpu,
                                const slot_part *part);
