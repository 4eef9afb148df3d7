/* An overhead pass in a circular orbit at 500 km, above an Earth that does not turn. */
#pragma once

#include "tx/channel_steps.h"

/* How much longer the signal takes to arrive, `elapsed_s` after the first sample, than it took then. */
double orbit_delay_s(const channel_step *orbit, double elapsed_s);
/* The carrier's shift at the first sample. */
double orbit_first_doppler_hz(const channel_step *orbit);
