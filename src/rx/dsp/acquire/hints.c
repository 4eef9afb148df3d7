#include "rx/dsp/acquire/hints.h"

#include <math.h>

#include "base/arith.h"

enum { MOST_SAMPLES = 1 << 19, MAX_TESTS = 32 };

static const double FIRST_REACH = 1.0 / 32, REACH_GROWTH = 4; /* In cycles a sample. */
static const double MOST_COST_NS = 100e6;
static const double LEAST_SCORE = 4; /* Of a guess. */

typedef struct {
    carrier_meter *meter;
    sample_view view;
    sample_correction correction;
    carrier_guess tested[MAX_TESTS];
    size_t n_tested;
    carrier_guess plainest;
} hint_search;

static bool was_tested(const hint_search *search, const carrier_guess *guess)
{
    for (const carrier_guess *old = search->tested; old < search->tested + search->n_tested; old++)
        if (fabs(guess->symbol_rate / old->symbol_rate - 1) < old->rate_error / 2 &&
            fabs(guess->frequency - old->frequency) < old->rate_error * old->symbol_rate &&
            guess->rolloff == old->rolloff)
            return true;
    return false;
}

static double distance_to(const hint_search *search, double frequency)
{
    return fabs(carrier_meter_hz(search->meter, frequency) -
                carrier_meter_hz(search->meter, search->meter->asked_frequency));
}

/* Takes the guess that lies nearest out of the list. */
static carrier_guess take_nearest(const hint_search *search, carrier_guess *guesses, size_t n_guesses)
{
    carrier_guess *nearest = guesses;
    for (carrier_guess *guess = guesses; guess < guesses + n_guesses; guess++)
        if (distance_to(search, guess->frequency) < distance_to(search, nearest->frequency))
            nearest = guess;
    const carrier_guess taken = *nearest;
    *nearest = guesses[n_guesses - 1];
    return taken;
}

static bool find_within(hint_search *search, double reach, carrier_fit *fit)
{
    carrier_meter *meter = search->meter;
    carrier_limits limits = blind_limits(search->view.n_samples);
    limits.frequency = meter->asked_frequency;
    limits.reach = reach;
    carrier_guess guesses[MAX_CARRIER_GUESSES];
    size_t n_guesses = carrier_meter_guess(meter, &limits, guesses);
    if (n_guesses > 0)
        search->plainest = guesses[0];
    for (; n_guesses > 0 && search->n_tested < MAX_TESTS && meter->cost_ns < MOST_COST_NS; n_guesses--) {
        const carrier_guess guess = take_nearest(search, guesses, n_guesses);
        const bool is_beyond =
            distance_to(search, guess.frequency) > reach * meter->options.sample_rate_hz && reach < 0.5;
        if (is_beyond || guess.score < LEAST_SCORE || was_tested(search, &guess) ||
            power_spectrum_dips_at(&meter->spectrum, &guess, guess.frequency))
            continue;
        search->tested[search->n_tested++] = guess;
        if (carrier_meter_test(meter, last_of(search->view, samples_to_settle(&guess)), &search->correction,
                               &guess, fit) &&
            carrier_meter_lies_at(meter, fit, fit->frequency))
            return true;
    }
    return false;
}

/* Only the strongest guesses are listed, so the search widens by steps. */
static bool find_nearest(hint_search *search, carrier_fit *fit)
{
    double reach = FIRST_REACH;
    while (!find_within(search, reach, fit)) {
        if (reach >= 0.5)
            return false;
        reach *= REACH_GROWTH;
    }
    return true;
}

static void describe_carrier(const carrier_meter *meter, const carrier_fit *fit)
{
    const waveform_options *options = &meter->options;
    const double rate_hz = fit->symbol_rate * options->sample_rate_hz;
    const double frequency_hz = carrier_meter_hz(meter, fit->frequency);
    if (options->symbol_rate_hz > 0 && fabs(rate_hz / options->symbol_rate_hz - 1) > GIVEN_RATE_ERROR)
        log_line(
            &options->log,
            "no lock: no carrier of %.0f baud, but one of %.0f baud at %+.0f Hz; check `sample-rate`, or try "
            "`symbol-rate = auto` `frequency-offset = %.0f`",
            options->symbol_rate_hz, rate_hz, frequency_hz, frequency_hz);
    else if (fabs(remainder(fit->frequency - meter->asked_frequency, 1)) < fit->symbol_rate / 4)
        log_line(&options->log,
                 "no lock: the carrier of %.0f baud at %+.0f Hz is not yet measured well enough%s", rate_hz,
                 frequency_hz, options->symbol_rate_hz > 0 ? "" : "; if that lasts, give `symbol-rate`");
    else
        log_line(&options->log,
                 "no lock: no carrier at %+.0f Hz, but one of %.0f baud at %+.0f Hz; try `frequency-offset = "
                 "%.0f`, or `frequency-offset = auto` for the strongest; qcrx scan lists them all",
                 options->centre_hz + options->frequency_offset_hz, rate_hz, frequency_hz, frequency_hz);
}

void hint_at_cause(carrier_meter *meter, sample_view view)
{
    const waveform_options *options = &meter->options;
    if (options->has_neighbours) {
        log_line(&options->log, "no lock: no carrier shows a symbol clock here");
        return;
    }
    meter->cost_ns = 0;
    hint_search search = {.meter = meter, .view = last_of(view, MOST_SAMPLES)};
    const double rms = carrier_meter_take_spectrum(meter, search.view, &search.correction);
    if (rms == 0) {
        log_line(&options->log,
                 "no lock: the samples are silent; check that the source is running, and its gain");
        return;
    }
    carrier_fit fit;
    if (find_nearest(&search, &fit))
        describe_carrier(meter, &fit);
    else if (search.plainest.score > PLAIN_SCORE)
        log_line(&options->log,
                 "no lock: something %.0f Hz wide lies at %+.0f Hz, but it shows no symbol clock; check the "
                 "tuning, and that the sample rate holds the whole carrier",
                 search.plainest.symbol_rate * options->sample_rate_hz,
                 carrier_meter_hz(meter, search.plainest.frequency));
    else
        log_line(
            &options->log,
            "no lock: only noise, at %.0f dBFS; check the antenna, the tuning and `format`, and that the "
            "sample rate holds the whole carrier",
            20 * log10(rms));
}
