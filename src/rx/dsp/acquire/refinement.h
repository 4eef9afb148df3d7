/* Measures a carrier that has been found once more, in a longer view and along its drift. */
#pragma once

#include "rx/dsp/acquire/carrier_meter.h"

/* Fills the drift of `found`, and improves the rest if it can. The frequency is that in the view's middle. */
void refine_finding(carrier_meter *meter, sample_view view, acquisition_result *found);
