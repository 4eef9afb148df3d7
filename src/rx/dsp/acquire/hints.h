/* What to tell the user when no carrier is found. */
#pragma once

#include "rx/dsp/acquire/carrier_meter.h"

/* Looks for the nearest carrier of any rate, and tells the options' logger what there is and what to try. */
void hint_at_cause(carrier_meter *meter, sample_view view);
