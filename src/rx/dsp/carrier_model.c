#include "rx/dsp/carrier_model.h"

#include <math.h>

#include "rx/dsp/doppler.h"

static const double LIKELY_DRIFT_HZ_PER_S = 5000; /* A low satellite overhead, or an LNB warming up. */
static const double LARGEST_LIKELY_DRIFT = 2e-8;
static const double DRIFT_CHANGE_SYMBOLS = 1e8; /* The drift wanders by its likely size in this time. */
static const double FREQUENCY_WANDER = 3e-15;   /* Variance gained each symbol. */
static const double STEADY_CHANGE_S = 1;        /* Over this time, an orbit's change counts as one sigma. */
static const double ORBIT_SIGMAS = 3;
static const double MISFIT_WEIGHT = 0.1;
static const double ERROR_SIGMAS = 4, SURPRISE_SIGMAS = 5;

static double square(double value)
{
    return value * value;
}

/* The spread of the drift on a carrier that shows none. */
static double likely_drift(const carrier_model *model)
{
    return fmin(LIKELY_DRIFT_HZ_PER_S / square(model->symbol_rate_hz), LARGEST_LIKELY_DRIFT);
}

static double widest_drift_variance(const carrier_model *model)
{
    return square(fmax(doppler_max_drift(model->symbol_rate_hz) / ORBIT_SIGMAS, likely_drift(model)));
}

void carrier_model_start(carrier_model *model, double symbol_rate_hz)
{
    *model = (carrier_model){.misfit = 1, .symbol_rate_hz = symbol_rate_hz};
    model->drift_variance = widest_drift_variance(model);
}

void carrier_model_expect(carrier_model *model, double time, double drift, double drift_error)
{
    model->time = time;
    model->frequency = drift * time;
    model->drift = drift;
    model->drift_variance =
        fmin(fmax(square(drift_error / ERROR_SIGMAS), square(likely_drift(model))), model->drift_variance);
}

double carrier_model_drift(const carrier_model *model)
{
    return square(model->drift) > square(ERROR_SIGMAS) * model->drift_variance ? model->drift : 0;
}

/* The variance that the drift gains each symbol. */
static double drift_wander(const carrier_model *model)
{
    const double change = doppler_max_drift_change(model->symbol_rate_hz) * carrier_model_drift(model);
    return square(likely_drift(model)) / DRIFT_CHANGE_SYMBOLS +
           square(change) * STEADY_CHANGE_S * model->symbol_rate_hz;
}

static carrier_model predict(const carrier_model *model, double time)
{
    const double elapsed = time - model->time, gained = fabs(elapsed) * drift_wander(model);
    carrier_model later = *model;
    later.time = time;
    later.frequency += elapsed * model->drift;
    later.frequency_variance +=
        elapsed * (2 * model->covariance + elapsed * (model->drift_variance + gained / 3)) +
        fabs(elapsed) * FREQUENCY_WANDER;
    later.covariance += elapsed * (model->drift_variance + gained / 2);
    later.drift_variance += gained;
    return later;
}

static void restart_from(carrier_model *model, frequency_measurement measured)
{
    model->has_measurement = true;
    model->frequency = measured.frequency;
    model->frequency_variance = measured.variance;
    model->covariance = model->chord.n_symbols = 0;
}

/* A step leaves a steep drift as it was; but what looks like a step may be a drift that was misjudged. */
static void doubt_drift(carrier_model *model, double elapsed)
{
    const double seeming = fmin(square(model->surprise / elapsed), widest_drift_variance(model));
    model->drift = carrier_model_drift(model);
    model->drift_variance = fmax(seeming, square(likely_drift(model)));
}

void carrier_model_update(carrier_model *model, double time, frequency_measurement measured)
{
    const double elapsed = time - model->time;
    const carrier_model before = *model;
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
    if (has_jumped)
        doubt_drift(model, elapsed);
    if (has_jumped || !model->has_measurement) {
        restart_from(model, measured);
        return;
    }
    model->frequency += model->frequency_variance / variance * miss;
    model->drift += model->covariance / variance * miss;
    model->drift_variance -= model->covariance * model->covariance / variance;
    model->covariance *= measured.variance / variance;
    model->frequency_variance *= measured.variance / variance;
    model->chord.n_symbols = elapsed;
    model->chord.drift = (model->frequency - before.frequency) / elapsed;
    model->chord.drift_variance = (model->frequency_variance + before.frequency_variance) / square(elapsed);
}

static bool lies_on_chord(const carrier_model *model, const carrier_model *then)
{
    const double age = model->time - then->time;
    return age > 0 && age < model->chord.n_symbols && model->chord.drift_variance < then->drift_variance &&
           square(model->chord.drift) > square(ERROR_SIGMAS) * model->chord.drift_variance;
}

static carrier_estimate estimate_on_chord(const carrier_model *model, double time)
{
    const double length = model->chord.n_symbols, drift = model->chord.drift;
    const double sag = doppler_max_drift_change(model->symbol_rate_hz) * fabs(drift) * square(length) / 8;
    return (carrier_estimate){
        .frequency = model->frequency + drift * (time - model->time),
        .drift = drift,
        .frequency_error = ERROR_SIGMAS * sqrt(model->chord.drift_variance / 2) * length + sag,
    };
}

carrier_estimate carrier_model_at(const carrier_model *model, double time)
{
    const carrier_model then = predict(model, time);
    if (lies_on_chord(model, &then))
        return estimate_on_chord(model, time);
    return (carrier_estimate){
        .frequency = then.frequency,
        .drift = carrier_model_drift(model),
        .frequency_error = ERROR_SIGMAS * sqrt(then.frequency_variance) + model->surprise,
    };
}

double carrier_model_drift_error(const carrier_model *model, double time)
{
    const carrier_model then = predict(model, time);
    if (lies_on_chord(model, &then))
        return ERROR_SIGMAS * sqrt(model->chord.drift_variance);
    return ERROR_SIGMAS * sqrt(then.drift_variance) + fabs(model->drift - carrier_model_drift(model));
}
