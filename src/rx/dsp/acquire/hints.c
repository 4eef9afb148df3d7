#include "rx/dsp/acquire/hints.h"

#include <math.h>

static void describe_carrier(const carrier_meter *meter, const carrier_fit *fit)
{
    const waveform_options *options = &meter->options;
    const double rate_hz = fit->symbol_rate * options->sample_rate_hz;
    const double frequency_hz = (fit->frequency - rint(fit->frequency)) * options->sample_rate_hz;
    if (options->symbol_rate_hz > 0 && fabs(rate_hz / options->symbol_rate_hz - 1) > GIVEN_RATE_ERROR)
        log_line(
            &options->log,
            "no lock: no carrier of %.0f baud, but one of %.0f baud at %+.0f Hz; check `sample-rate`, or try "
            "`symbol-rate = auto` `frequency-offset = %.0f`",
            options->symbol_rate_hz, rate_hz, frequency_hz, frequency_hz);
    else
        log_line(&options->log,
                 "no lock: no carrier at %+.0f Hz, but one of %.0f baud at %+.0f Hz; try `frequency-offset = "
                 "%.0f`",
                 options->frequency_offset_hz, rate_hz, frequency_hz, frequency_hz);
}

void hint_at_cause(carrier_meter *meter, sample_view view)
{
    const waveform_options *options = &meter->options;
    if (options->has_neighbours) {
        log_line(&options->log, "no lock: no carrier shows a symbol clock here");
        return;
    }
    sample_correction correction;
    const double rms = carrier_meter_take_spectrum(meter, view, &correction);
    if (rms == 0) {
        log_line(&options->log,
                 "no lock: the samples are silent; check that the source is running, and its gain");
        return;
    }
    carrier_limits limits = blind_limits(view.n_samples);
    limits.reach = 0.5;
    carrier_guess guesses[MAX_CARRIER_GUESSES];
    const size_t n_guesses = guess_carriers(&meter->spectrum, &limits, guesses);
    for (size_t i = 0; i < n_guesses; i++) {
        carrier_fit fit;
        if (estimate_symbol_rate(meter->line, &correction, view, &guesses[i], &fit)) {
            describe_carrier(meter, &fit);
            return;
        }
    }
    if (n_guesses > 0 && guesses[0].score > PLAIN_SCORE)
        log_line(&options->log,
                 "no lock: something %.0f Hz wide lies at %+.0f Hz, but it shows no symbol clock; check the "
                 "tuning, "
                 "and that the sample rate holds the whole carrier",
                 guesses[0].symbol_rate * options->sample_rate_hz,
                 guesses[0].frequency * options->sample_rate_hz);
    else
        log_line(
            &options->log,
            "no lock: only noise, at %.0f dBFS; check the antenna, the tuning and `format`, and that the "
            "sample rate holds the whole carrier",
            20 * log10(rms));
}
