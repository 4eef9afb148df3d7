#include "rx/pipeline/drift_meter.h"

#include <math.h>

enum { LEAST_OFFSETS = 3 };
static const double MEMORY_S = 1, LEAST_SPAN_S = 0.5;

void drift_meter_add(drift_meter *self, double time_s, double offset_hz)
{
    if (self->n_offsets++ == 0)
        self->first_s = self->latest_s = time_s;
    const double kept = exp((self->latest_s - time_s) / MEMORY_S), from_mean_s = time_s - self->mean_s;
    self->latest_s = time_s;
    self->weight = kept * self->weight + 1;
    self->mean_s += from_mean_s / self->weight;
    self->mean_hz += (offset_hz - self->mean_hz) / self->weight;
    self->time_scatter = kept * self->time_scatter + from_mean_s * (time_s - self->mean_s);
    self->cross_scatter = kept * self->cross_scatter + from_mean_s * (offset_hz - self->mean_hz);
}

double drift_meter_hz_per_s(const drift_meter *self)
{
    if (self->n_offsets < LEAST_OFFSETS || self->latest_s - self->first_s < LEAST_SPAN_S)
        return NAN;
    return self->time_scatter > 0 ? self->cross_scatter / self->time_scatter : NAN;
}
