/* How fast the carrier moves: the slope of the frames' offsets, by least squares with exponential forgetting.
 * The drift that a waveform follows will not do: it leaves out a gentle one, and takes in phase noise. */
#pragma once

#include <stddef.h>

/* Start from zeros. */
typedef struct {
    size_t n_offsets;
    double first_s, latest_s;
    double weight, mean_s, mean_hz;
    double time_scatter, cross_scatter, offset_scatter; /* Weighted sums of products about the means. */
} drift_meter;

void drift_meter_add(drift_meter *self, double time_s, double offset_hz);

/* NaN until it has seen enough, and then 0 if the slope may be chance. */
double drift_meter_hz_per_s(const drift_meter *self);
