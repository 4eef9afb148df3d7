/* How fast the carrier moves: the slope of the frames' offsets, by least squares with exponential forgetting.
 * A waveform follows only a drift that is steep enough to harm a frame; this sees the gentle ones too. */
#pragma once

#include <stddef.h>

/* Start from zeros. */
typedef struct {
    size_t n_offsets;
    double first_s, latest_s;
    double weight, mean_s, mean_hz;
    double time_scatter, cross_scatter; /* Weighted sums of products about the means. */
} drift_meter;

void drift_meter_add(drift_meter *self, double time_s, double offset_hz);
double drift_meter_hz_per_s(const drift_meter *self); /* NaN until it has seen enough. */
