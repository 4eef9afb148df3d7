#include "rx/pipeline/frames/drift_meter.h"

#include <math.h>
#include <stdbool.h>

enum { LEAST_OFFSETS = 3, LEAST_EARLY_OFFSETS = 6 };
static const double MEMORY_S = 1, SETTLING_S = 0.5;

/* Of the slope, by which it must stand out of the offsets' scatter. Phase noise makes neighbouring offsets
 * alike, so a short stretch needs more. */
static const double SURE_DEVIATIONS = 4, EARLY_DEVIATIONS = 12;

void drift_meter_add(drift_meter *self, double time_s, double offset_hz)
{
    if (self->n_offsets++ == 0)
        self->first_s = self->latest_s = time_s;
    const double kept = exp((self->latest_s - time_s) / MEMORY_S), from_mean_s = time_s - self->mean_s;
    const double from_mean_hz = offset_hz - self->mean_hz;
    self->latest_s = time_s;
    self->weight = kept * self->weight + 1;
    self->mean_s += from_mean_s / self->weight;
    self->mean_hz += from_mean_hz / self->weight;
    self->time_scatter = kept * self->time_scatter + from_mean_s * (time_s - self->mean_s);
    self->cross_scatter = kept * self->cross_scatter + from_mean_s * (offset_hz - self->mean_hz);
    self->offset_scatter = kept * self->offset_scatter + from_mean_hz * (offset_hz - self->mean_hz);
}

double drift_meter_hz_per_s(const drift_meter *self)
{
    const bool is_early = self->latest_s - self->first_s < SETTLING_S;
    if (self->n_offsets < (is_early ? LEAST_EARLY_OFFSETS : LEAST_OFFSETS) || !(self->time_scatter > 0))
        return NAN;
    const double slope = self->cross_scatter / self->time_scatter, explained = slope * self->cross_scatter;
    const double variance = (self->offset_scatter - explained) / self->weight;
    if (explained > pow(is_early ? EARLY_DEVIATIONS : SURE_DEVIATIONS, 2) * variance)
        return slope;
    return is_early ? NAN : 0;
}
