#include "rx/dsp/acquire/refinement.h"

#include <math.h>

static const double FOUND_RATE_ERROR = 0.004;
static const double LIKE_SNR = 0.9; /* The ratio of two lines that are as good as each other. */

/* Measures the carrier that was found again, with this sweep taken off. */
static bool fit_along(carrier_meter *meter, sample_view view, const sample_correction *correction,
                      const carrier_fit *carrier, carrier_sweep sweep, carrier_fit *fit)
{
    const carrier_guess guess = {.frequency = sweep.frequency,
                                 .symbol_rate = carrier->symbol_rate,
                                 .rate_error = FOUND_RATE_ERROR,
                                 .rolloff = carrier->rolloff};
    spectrogram_follow(meter->spectra, view.samples + view.n_samples / 2, sweep.drift);
    const bool fits =
        carrier_meter_test(meter, view, correction, &guess, fit) && carrier_meter_reaches(meter, fit);
    spectrogram_follow(meter->spectra, NULL, 0);
    return fits;
}

/* A drift counts only if the symbol clock shows at least as well along it. */
void refine_finding(carrier_meter *meter, sample_view view, acquisition_result *found)
{
    sample_correction correction;
    correction_fit(&correction, view, 1 / found->carrier.symbol_rate, meter->removes);
    tone_list tones;
    view = carrier_meter_excise(meter, view, &correction, &tones);
    const carrier_sweep sweep = carrier_meter_sweep(meter, view, &correction, &found->carrier);
    carrier_fit fit, swept;
    if (!fit_along(meter, view, &correction, &found->carrier,
                   (carrier_sweep){.frequency = found->carrier.frequency}, &fit))
        fit.snr = 0;
    const bool drifts = fabs(sweep.drift) > sweep.drift_error &&
                        fit_along(meter, view, &correction, &found->carrier, sweep, &swept) &&
                        swept.snr > LIKE_SNR * fit.snr;
    found->drift = drifts ? sweep.drift : 0;
    found->drift_error = sweep.drift_error + fabs(sweep.drift - found->drift);
    if (drifts || fit.snr > found->carrier.snr / 2) {
        found->carrier = drifts ? swept : fit;
        found->correction = correction;
        found->tones = tones;
    }
    found->correction.samples_per_symbol = 1 / found->carrier.symbol_rate;
}
