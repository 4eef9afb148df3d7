#include "rx/dsp/carrier_model.h"

#include <math.h>

static const double LIKELY_DRIFT_HZ_PER_S = 5000; /* A low satellite overhead, or an LNB warming up. */
static const double LARGEST_LIKELY_DRIFT = 2e-8;
static const double DRIFT_CHANGE_SYMBOLS = 1e8; /* The drift wanders by its likely size in this time. */
static const double FREQUENCY_WANDER = 3e-15;   /* Variance gained each symbol. */
static const double MISFIT_WEIGHT = 0.1;
static const double ERROR_SIGMAS = 4, SURPRISE_SIGMAS = 5;

void carrier_model_start(carrier_model *model, double symbol_rate_hz)
{
    const double drift =
        fmin(LIKELY_DRIFT_HZ_PER_S / (symbol_rate_hz * symbol_rate_hz), LARGEST_LIKELY_DRIFT);
    *model = (carrier_model){.misfit = 1, .likely_drift = drift, .drift_variance = drift * drift};
}

static carrier_model predict(const carrier_model *model, double time)
{
    const double elapsed = time - model->time;
    carrier_model later = *model;
    later.time = time;
    later.frequency += elapsed * model->drift;
    later.frequency_variance += elapsed * (2 * model->covariance + elapsed * model->drift_variance) +
                                fabs(elapsed) * FREQUENCY_WANDER;
    later.covariance += elapsed * model->drift_variance;
    later.drift_variance += fabs(elapsed) * model->likely_drift * model->likely_drift / DRIFT_CHANGE_SYMBOLS;
    return later;
}

static void restart_from(carrier_model *model, double time, frequency_measurement measured)
{
    model->has_measurement = true;
    model->time = time;
    model->frequency = measured.frequency;
    model->frequency_variance = measured.variance;
    model->drift = model->covariance = 0;
    model->drift_variance = model->likely_drift * model->likely_drift;
}

void carrier_model_update(carrier_model *model, double time, frequency_measurement measured)
{
    *model = predict(model, time);
    measured.variance *= fmax(model->misfit, 1);
    const double miss = measured.frequency - model->frequency;
    const double variance = model->frequency_variance + measured.variance;
    const bool has_jumped =
        model->has_measurement && miss * miss > SURPRISE_SIGMAS * SURPRISE_SIGMAS * variance;
    model->surprise = has_jumped ? fabs(miss) : 0;
    if (model->has_measurement) {
        const double seen =
            fmin(miss * miss / variance, SURPRISE_SIGMAS * SURPRISE_SIGMAS) * fmax(model->misfit, 1);
        model->misfit += MISFIT_WEIGHT * (seen - model->misfit);
    }
    if (has_jumped || !model->has_measurement) {
        restart_from(model, time, measured);
        return;
    }
    model->frequency += model->frequency_variance / variance * miss;
    model->drift += model->covariance / variance * miss;
    model->drift_variance -= model->covariance * model->covariance / variance;
    model->covariance *= measured.variance / variance;
    model->frequency_variance *= measured.variance / variance;
}

carrier_estimate carrier_model_at(const carrier_model *model, double time)
{
    const carrier_model then = predict(model, time);
    return (carrier_estimate){
        .frequency = then.frequency,
        .drift = fabs(model->drift) > ERROR_SIGMAS * sqrt(model->drift_variance) ? model->drift : 0,
        .frequency_error = ERROR_SIGMAS * sqrt(then.frequency_variance) + model->surprise,
    };
}
