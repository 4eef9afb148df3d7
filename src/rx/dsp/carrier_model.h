/* The carrier's frequency and drift, by a Kalman filter over occasional measurements such as headers give.
 * It scales their variance by how much they really scatter, and starts again after a step in frequency.
 * A steep drift is taken to be an orbit's, and so to change sooner than a slight one.
 * Times are symbol numbers, and frequencies are in cycles a symbol. */
#pragma once

#include <stdbool.h>

#include "rx/dsp/carrier.h"

typedef struct {
    double frequency, variance;
} frequency_measurement;

typedef struct {
    bool has_measurement;
    double time, frequency, drift;
    double frequency_variance, covariance, drift_variance;
    /* The line from the frequency at the measurement before. Where the drift changes fast, it tells more of
     * the time between the two than the latest drift does. */
    struct {
        double n_symbols, drift, drift_variance;
    } chord;
    double symbol_rate_hz;
    double misfit;   /* How much more the measurements scatter than they claim, in variance. */
    double surprise; /* How far the latest measurement was off, if chance cannot explain it. */
} carrier_model;

/* With any drift that an orbit can cause. */
void carrier_model_start(carrier_model *model, double symbol_rate_hz);

/* Just after the start, if the drift is known better: the frequency is 0 at time 0 by this drift, and is
 * surest at `time`. */
void carrier_model_expect(carrier_model *model, double time, double drift, double drift_error);

/* `time` may not fall from one call to the next. */
void carrier_model_update(carrier_model *model, double time, frequency_measurement measured);

carrier_estimate carrier_model_at(const carrier_model *model, double time);

/* The latest. It is 0 until it is certain, here and in an estimate, as a wrong one is worse than none. */
double carrier_model_drift(const carrier_model *model);

/* How far the drift of the estimate at `time` may be off: about four standard deviations. */
double carrier_model_drift_error(const carrier_model *model, double time);
