/* A carrier whose frequency moves, as Doppler's does. */
#pragma once

#include <complex.h>
#include <stddef.h>

/* The frequency at time 0, in cycles for each unit of time, and its first two derivatives. */
typedef struct {
    double frequency, drift, jerk;
} carrier_curve;

static inline double curve_cycles(carrier_curve curve, double time)
{
    return time * (curve.frequency + time * (curve.drift / 2 + time * curve.jerk / 6));
}

static inline double curve_frequency(carrier_curve curve, double time)
{
    return curve.frequency + time * (curve.drift + time * curve.jerk / 2);
}

/* Turns the values back by the carrier. Value i lies at first_time + i * time_step. */
void remove_curve(float complex *values, size_t count, double first_time, double time_step,
                  carrier_curve curve);
