/* Looks for a carrier in one window of samples. */
#pragma once

#include "rx/dsp/acquire/carrier_meter.h"
#include "rx/dsp/acquire/preamble_probe.h"

typedef struct {
    double recalled_frequency; /* It looks here first, unless this is NaN. */
    bool may_go_afield;        /* As far as Doppler reaches. */
    unsigned *n_fruitless;     /* Looks in a row at something plain that showed no line. */
    preamble_probe *probe;     /* For when nothing does, unless it is NULL. */
    uint64_t first_sample;
} window_plan;

/* Fills the carrier, the correction and the tones of `found`, or returns false. */
bool search_window(carrier_meter *meter, sample_view view, const window_plan *plan,
                   acquisition_result *found);
