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

/* Symbol rates. Further from where a band's spectrum showed its carrier lies the one that was there before.
 */
static const double SIGHTED_REACH = 0.2;
static const double SIGHTED_DRIFT_HZ = 15e3; /* Doppler may add this while it is sought. */
static const double SHARPEST_EDGE = 0.025;   /* Symbol rates, to each side. */
static const double CLEAR_RISE = 1.1;
static const double EDGE_PAIR_NS = 20, LINE_SYMBOL_NS = 20;
static const double EXCISION_PASSES = 4;

/* Times the coherence squared. They give a line of 200 at the sharpest roll-off. */
static const double SETTLING_SYMBOLS = 11000;

static const double LEAST_OVERSAMPLING = 1.04;
static const double NEGLIGIBLE_SWEEP = 0.01; /* Symbol rates, within a window. */

double given_oversampling(const waveform_options *options)
{
    return options->symbol_rate_hz > 0 ? options->sample_rate_hz / options->symbol_rate_hz : 0;
}

double likely_oversampling(const waveform_options *options)
{
    const bool is_expected = options->symbol_rate_hz == 0 && options->expected_symbol_rate_hz > 0;
    return is_expected ? options->sample_rate_hz / options->expected_symbol_rate_hz
                       : given_oversampling(options);
}

static double least_oversampling(const waveform_options *options)
{
    const double ratio = options->symbol_rate_hz > 0 ? 1 - 2 * GIVEN_RATE_ERROR : 1 / EXPECTED_RATE_RATIO;
    return fmax(LEAST_OVERSAMPLING, ratio * likely_oversampling(options));
}

double acquisition_greatest_oversampling(const waveform_options *options)
{
    const double ratio = options->symbol_rate_hz > 0 ? 1 + 2 * GIVEN_RATE_ERROR : EXPECTED_RATE_RATIO;
    const double likely = likely_oversampling(options);
    return likely > 0 ? fmin(ratio * likely, MAX_SAMPLES_PER_SYMBOL) : MAX_SAMPLES_PER_SYMBOL;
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

carrier_limits carrier_meter_limits(const carrier_meter *meter, size_t n_samples, double frequency)
{
    carrier_limits limits = blind_limits(n_samples);
    limits.frequency = frequency;
    limits.least_rate = fmax(limits.least_rate, 1 / acquisition_greatest_oversampling(&meter->options));
    limits.greatest_rate =
        fmin(1 / least_oversampling(&meter->options), 2.0 * RATE_ESTIMATOR_MAX_SYMBOLS / (double)n_samples);
    if (meter->given_oversampling > 0)
        limits.least_rate = limits.greatest_rate = 1 / meter->given_oversampling;
    return limits;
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
    const double given = likely_oversampling(&meter->options);
    const double samples_per_symbol =
        given > 0 ? given : fmax(2, (double)view.n_samples / USUAL_WINDOW_SYMBOLS);
    const double rms = correction_fit(correction, view, samples_per_symbol, meter->removes);
    meter->cost_ns += PASS_NS * (double)view.n_samples;
    if (rms > 0)
        power_spectrum_measure(&meter->spectrum, meter->spectra, correction, view);
    return rms;
}

size_t carrier_meter_guess(carrier_meter *meter, const carrier_limits *limits,
                           carrier_guess guesses[MAX_CARRIER_GUESSES])
{
    meter->cost_ns += EDGE_PAIR_NS * count_edge_pairs(&meter->spectrum, limits);
    return guess_carriers(&meter->spectrum, limits, guesses);
}

sample_view carrier_meter_excise(carrier_meter *meter, sample_view view, sample_correction *correction,
                                 tone_list *tones)
{
    view = excise_tones(meter->excision, view, correction, tones);
    meter->cost_ns += (tones->n_tones > 0 ? EXCISION_PASSES : 1) * PASS_NS * (double)view.n_samples;
    return view;
}

bool carrier_meter_test(carrier_meter *meter, sample_view view, const sample_correction *correction,
                        const carrier_guess *guess, carrier_fit *fit)
{
    const double n_samples = fmin((double)view.n_samples, RATE_ESTIMATOR_MAX_SYMBOLS / guess->symbol_rate);
    meter->cost_ns += (PASS_NS + LINE_SYMBOL_NS * guess->symbol_rate) * n_samples;
    return estimate_symbol_rate(meter->line, correction, view, guess, fit);
}

/* The contrast is S / (S + N) or less, and the bands' coherence S / (S + 2 N). */
size_t samples_to_settle(const carrier_guess *guess)
{
    const double contrast = fmin(guess->contrast, 1), coherence = contrast / (2 - contrast);
    return (size_t)(fmin(SETTLING_SYMBOLS / (coherence * coherence), RATE_ESTIMATOR_MAX_SYMBOLS) /
                    guess->symbol_rate);
}

sample_view last_of(sample_view view, size_t n_samples)
{
    n_samples = MIN(n_samples, view.n_samples);
    return (sample_view){view.samples + (view.n_samples - n_samples), n_samples};
}

static bool rises_beyond(const power_spectrum *spectrum, const carrier_fit *fit, double side)
{
    const double edge = fit->frequency + side * fit->symbol_rate / 2,
                 width = SHARPEST_EDGE * fit->symbol_rate;
    return power_spectrum_share(spectrum, edge + side * width / 2, width) >
           CLEAR_RISE * power_spectrum_share(spectrum, edge - side * width / 2, width);
}

bool carrier_meter_is_gap(const carrier_meter *meter, const carrier_fit *fit)
{
    return fit->symbol_rate > 0.5 && rises_beyond(&meter->spectrum, fit, -1) &&
           rises_beyond(&meter->spectrum, fit, 1);
}

/* Round a weak carrier, only the gap's small share of the power gives it away. */
bool carrier_meter_lies_at(const carrier_meter *meter, const carrier_fit *fit, double frequency)
{
    const double share = power_spectrum_share(&meter->spectrum, fit->frequency, fit->symbol_rate);
    const double sighted_hz = meter->options.expected_symbol_rate_hz;
    const double reach = sighted_hz > 0 ? fmin(SIGHTED_REACH + SIGHTED_DRIFT_HZ / sighted_hz, 0.5) : 0.5;
    return fabs(fit->frequency - frequency) < reach * fit->symbol_rate && !carrier_meter_is_gap(meter, fit) &&
           (fit->symbol_rate <= 0.5 || share > fit->symbol_rate || meter->options.has_neighbours);
}

double carrier_meter_hz(const carrier_meter *meter, double frequency)
{
    return meter->options.centre_hz + remainder(frequency, 1) * meter->options.sample_rate_hz;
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
    meter->cost_ns += PASS_NS * (double)view.n_samples;
    return sweep_measure(meter->sweeps, correction, view, &limits);
}
