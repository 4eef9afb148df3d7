/* Follows a carrier of known symbol rate through a waterfall: the straight line along which its two edges
 * stand out best. It needs only power, so it serves any modulation.
 * Frequencies and rates are in cycles a sample, and drifts in cycles a sample, each sample. */
#pragma once

#include "rx/dsp/acquire/spectrogram.h"

typedef struct {
    double symbol_rate;
    double frequency, reach; /* In the middle of the view, its centre lies within reach of this frequency. */
    double max_drift;        /* May be 0. */
} sweep_limits;

typedef struct {
    double frequency; /* In the middle of the view. */
    double drift;
    double drift_error; /* About four standard deviations. Infinite if the view does not tell. */
    double score;       /* How clear the edges are, in standard deviations of noise. */
} carrier_sweep;

typedef struct sweep_meter sweep_meter;

sweep_meter *sweep_meter_create(spectrogram *spectra); /* NULL means out of memory. */
void sweep_meter_destroy(sweep_meter *meter);          /* Accepts NULL. */

carrier_sweep sweep_measure(sweep_meter *meter, const sample_correction *correction, sample_view view,
                            const sweep_limits *limits);
