#include "rx/dsp/acquire/carrier_meter.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "rx/dsp/doppler.h"
#include "rx/dsp/filter/down_converter.h"

enum {
    LEAST_WINDOW_SYMBOLS = 1000,
    USUAL_WINDOW_SYMBOLS = 1 << 15,
};

_Static_assert((int)SPECTROGRAM_MAX_BINS <= DOWN_CONVERTER_LEAST_FFT_SIZE, "the two share their FFTs");

static const double LEAST_OVERSAMPLING = 1.04;
static const double NEGLIGIBLE_SWEEP = 0.01; /* Symbol rates, within a window. */

double given_oversampling(const waveform_options *options)
{
    return options->symbol_rate_hz > 0 ? options->sample_rate_hz / options->symbol_rate_hz : 0;
}

static double least_oversampling(const waveform_options *options)
{
    return fmax(LEAST_OVERSAMPLING, given_oversampling(options) * (1 - 2 * GIVEN_RATE_ERROR));
}

double acquisition_greatest_oversampling(const waveform_options *options)
{
    const double given = given_oversampling(options);
    return given > 0 ? fmin(given * (1 + 2 * GIVEN_RATE_ERROR), MAX_SAMPLES_PER_SYMBOL)
                     : MAX_SAMPLES_PER_SYMBOL;
}

static size_t list_rolloffs(double *list, const waveform_options *options,
                            const acquisition_settings *settings)
{
    static const double any[] = {0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5};
    if (options->rolloff > 0) {
        list[0] = options->rolloff;
        return 1;
    }
    const size_t n_rolloffs = settings->n_rolloffs ? MIN(settings->n_rolloffs, MAX_ROLLOFFS) : COUNT_OF(any);
    memcpy(list, settings->n_rolloffs ? settings->rolloffs : any, n_rolloffs * sizeof *list);
    return n_rolloffs;
}

carrier_meter *carrier_meter_create(const fft_bank *ffts, const waveform_options *options,
                                    const acquisition_settings *settings, size_t max_samples)
{
    carrier_meter *meter = calloc(1, sizeof *meter);
    if (!meter)
        return NULL;
    meter->options = *options;
    meter->given_oversampling = given_oversampling(options);
    meter->asked_frequency = options->frequency_offset_hz / options->sample_rate_hz;
    meter->removes = (removable_faults){settings->removes_dc, settings->balances_iq};
    meter->may_hold_patterns = settings->may_hold_patterns;
    meter->spectra = spectrogram_create(ffts);
    meter->sweeps = sweep_meter_create(meter->spectra);
    meter->line = symbol_rate_estimator_create(ffts, meter->spectra, meter->rolloffs,
                                               list_rolloffs(meter->rolloffs, options, settings));
    meter->excision = tone_excision_create(ffts, meter->spectra, max_samples);
    if (meter->spectra && meter->sweeps && meter->line && meter->excision)
        return meter;
    carrier_meter_destroy(meter);
    return NULL;
}

void carrier_meter_destroy(carrier_meter *meter)
{
    if (!meter)
        return;
    tone_excision_destroy(meter->excision);
    symbol_rate_estimator_destroy(meter->line);
    sweep_meter_destroy(meter->sweeps);
    spectrogram_destroy(meter->spectra);
    free(meter);
}

carrier_limits blind_limits(size_t n_samples)
{
    return (carrier_limits){
        .least_rate = fmax(1.0 / MAX_SAMPLES_PER_SYMBOL, (double)LEAST_WINDOW_SYMBOLS / (double)n_samples),
        .greatest_rate = 1 / LEAST_OVERSAMPLING,
    };
}

bool carrier_meter_reaches(const carrier_meter *meter, const carrier_fit *fit)
{
    return 1 / fit->symbol_rate >= least_oversampling(&meter->options) &&
           1 / fit->symbol_rate <= acquisition_greatest_oversampling(&meter->options);
}

bool carrier_meter_is_asked_for(const carrier_meter *meter, double frequency, double symbol_rate)
{
    return fabs(remainder(frequency - meter->asked_frequency, 1)) < COVERED_OFFSET * symbol_rate;
}

double carrier_meter_take_spectrum(carrier_meter *meter, sample_view view, sample_correction *correction)
{
    const double given = meter->given_oversampling;
    const double samples_per_symbol =
        given > 0 ? given : fmax(2, (double)view.n_samples / USUAL_WINDOW_SYMBOLS);
    const double rms = correction_fit(correction, view, samples_per_symbol, meter->removes);
    if (rms > 0)
        power_spectrum_measure(&meter->spectrum, meter->spectra, correction, view);
    return rms;
}

/* Where no orbit could move the carrier far, it is not worth measuring. */
carrier_sweep carrier_meter_sweep(carrier_meter *meter, sample_view view, const sample_correction *correction,
                                  const carrier_fit *carrier)
{
    const double rate = carrier->symbol_rate;
    const double max_drift = doppler_max_drift(rate * meter->options.sample_rate_hz) * rate * rate;
    const double max_sweep = max_drift * (double)view.n_samples;
    if (max_sweep < NEGLIGIBLE_SWEEP * rate)
        return (carrier_sweep){.frequency = carrier->frequency, .drift_error = INFINITY};
    const sweep_limits limits = {.symbol_rate = rate,
                                 .frequency = carrier->frequency,
                                 .reach = fmin(max_sweep / 2, rate / 2) + carrier->frequency_error * rate,
                                 .max_drift = max_drift};
    return sweep_measure(meter->sweeps, correction, view, &limits);
}
