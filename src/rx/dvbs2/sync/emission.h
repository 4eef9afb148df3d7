/* What track says of every frame that it emits, whichever chain of headers found it. */
#pragma once

#include "rx/dsp/front_end.h"
#include "rx/dvbs2/frame.h"

/* Takes a frame of data, and describes its carrier round the symbol `middle`. The caller gives it its mode,
 * its place and its timing, and emits it. */
dvbs2_frame *dvbs2_take_frame(const frame_emitter *frames, const front_end *front,
                              const carrier_model *carrier, double middle, bool inverted);
