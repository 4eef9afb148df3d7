#include "rx/dsp/acquire/window_search.h"

#include "base/arith.h"
#include "rx/dsp/doppler.h"

enum {
    MAX_HUMPS = 3,
    LOOKS_PER_SEARCH = 256, /* In the end, while something plain shows no line. */
};

static const double SURE_SNR = 80;        /* Of a line. No chance pattern gets there. */
static const double LIKE_WIDTHS = 0.2;    /* One search serves for humps that differ by this fraction. */
static const double NOISE_SCORE = 5;      /* Of a guess. Noise beside a tone seldom gets there. */
static const double BLINDING_SHARE = 0.2; /* Of the power. Tones with more may hide the edges. */

static bool is_explained(const carrier_guess *guess, const carrier_fit *fits, size_t n_fits)
{
    for (size_t i = 0; i < n_fits; i++)
        if (fabs(guess->symbol_rate / fits[i].symbol_rate - 1) < 2 * guess->rate_error)
            return true;
    return false;
}

/* Neighbours that share their data show a line together. So the carrier is the narrowest of those whose bands
 * are about as alike as any. A line that is barely there does not count beside a clear one. */
static const carrier_fit *likeliest_fit(const carrier_fit *fits, size_t n_fits)
{
    double least_snr = 0, least_coherence = 0;
    for (size_t i = 0; i < n_fits; i++)
        least_snr = fmax(least_snr, fmin(fits[i].snr / 2, SURE_SNR));
    for (size_t i = 0; i < n_fits; i++)
        if (fits[i].snr >= least_snr)
            least_coherence = fmax(least_coherence, fits[i].coherence / 2);
    const carrier_fit *best = NULL;
    for (const carrier_fit *fit = fits; fit < fits + n_fits; fit++)
        if (fit->snr >= least_snr && fit->coherence >= least_coherence &&
            (!best || fit->symbol_rate < best->symbol_rate))
            best = fit;
    return best;
}

static carrier_limits limits_near(const carrier_meter *meter, sample_view view, double frequency)
{
    const double given = meter->given_oversampling;
    carrier_limits limits = blind_limits(view.n_samples);
    limits.frequency = frequency;
    limits.greatest_rate =
        fmin(limits.greatest_rate, 2.0 * RATE_ESTIMATOR_MAX_SYMBOLS / (double)view.n_samples);
    if (given > 0)
        limits.least_rate = limits.greatest_rate = 1 / given;
    return limits;
}

/* Picks the best plain guesses that differ in width, and returns how many. */
static size_t pick_humps(const carrier_guess *guesses, size_t n_guesses,
                         const carrier_guess *humps[MAX_HUMPS])
{
    size_t n_humps = 0;
    for (const carrier_guess *guess = guesses; guess < guesses + n_guesses && n_humps < MAX_HUMPS; guess++) {
        bool is_new = guess->score > PLAIN_SCORE;
        for (size_t i = 0; i < n_humps; i++)
            is_new &= fabs(log(guess->symbol_rate / humps[i]->symbol_rate)) > LIKE_WIDTHS;
        if (is_new)
            humps[n_humps++] = guess;
    }
    return n_humps;
}

/* The spectrum wraps round, so the gap that a narrow carrier leaves has the same edges and shows a line too.
 */
static bool is_carrier_at(const carrier_meter *meter, const carrier_fit *fit, double frequency)
{
    const double share = power_spectrum_share(&meter->spectrum, fit->frequency, fit->symbol_rate);
    return fabs(fit->frequency - frequency) < fit->symbol_rate / 2 &&
           (fit->symbol_rate <= 0.5 || share > fit->symbol_rate);
}

/* At the looks that are powers of four, and in the end at a steady pace. */
static bool is_search_due(unsigned n_fruitless)
{
    return n_fruitless % LOOKS_PER_SEARCH == 0 ||
           ((n_fruitless & (n_fruitless - 1)) == 0 && __builtin_ctz(n_fruitless) % 2 == 0);
}

/* No guess showed a line, but an echo may have moved the edges. The search for them is slow, so it gets ever
 * rarer while it fails. `guesses` has the best first. */
static bool search_round_humps(carrier_meter *meter, sample_view view, carrier_limits limits,
                               const carrier_guess *guesses, size_t n_guesses, unsigned *n_fruitless,
                               acquisition_result *found)
{
    const carrier_guess *humps[MAX_HUMPS];
    const size_t n_humps = pick_humps(guesses, n_guesses, humps);
    const unsigned count = *n_fruitless = n_humps > 0 ? *n_fruitless + 1 : 0;
    if (n_humps == 0 || !is_search_due(count))
        return false;
    if (meter->given_oversampling > 0) {
        limits.least_rate *= 1 - GIVEN_RATE_ERROR;
        limits.greatest_rate *= 1 + GIVEN_RATE_ERROR;
    }
    carrier_fit *fit = &found->carrier;
    for (size_t i = 0; i < n_humps; i++)
        if (search_symbol_rate(meter->line, &found->correction, view, humps[i], &limits, fit) &&
            carrier_meter_reaches(meter, fit) && is_carrier_at(meter, fit, limits.frequency))
            return true;
    return false;
}

/* Looks in the power spectrum last taken. With no `n_fruitless`, it trusts the spectrum's edges. */
static bool look_within(carrier_meter *meter, sample_view view, carrier_limits limits, unsigned *n_fruitless,
                        acquisition_result *found)
{
    const sample_correction *correction = &found->correction;
    const double given = meter->given_oversampling;
    carrier_guess guesses[MAX_CARRIER_GUESSES];
    carrier_fit fits[MAX_CARRIER_GUESSES];
    const size_t n_guesses = guess_carriers(&meter->spectrum, &limits, guesses);
    size_t n_fits = 0;
    for (carrier_guess *guess = guesses; guess < guesses + n_guesses; guess++) {
        if (given > 0) {
            guess->symbol_rate = 1 / given;
            guess->rate_error = GIVEN_RATE_ERROR;
        }
        n_fits += !is_explained(guess, fits, n_fits) &&
                  estimate_symbol_rate(meter->line, correction, view, guess, &fits[n_fits]) &&
                  carrier_meter_reaches(meter, &fits[n_fits]) &&
                  (!meter->options.has_neighbours || is_carrier_at(meter, &fits[n_fits], limits.frequency));
    }
    const carrier_fit *best = likeliest_fit(fits, n_fits);
    if (best)
        found->carrier = *best;
    return best ||
           (n_fruitless && search_round_humps(meter, view, limits, guesses, n_guesses, n_fruitless, found));
}

/* In a band of several, one that stands still is a neighbour of the carrier that was asked for. */
static bool may_be_shifted(carrier_meter *meter, sample_view view, const acquisition_result *found)
{
    const carrier_fit *fit = &found->carrier;
    if (power_spectrum_is_alone(&meter->spectrum, fit->frequency, fit->symbol_rate))
        return true;
    const carrier_sweep sweep = carrier_meter_sweep(meter, view, &found->correction, fit);
    return fabs(sweep.drift) > sweep.drift_error;
}

/* For a carrier so slow that Doppler may have moved it right off its place. */
static bool look_afield(carrier_meter *meter, sample_view view, acquisition_result *found)
{
    const waveform_options *options = &meter->options;
    const double reach = DOPPLER_MAX_SHIFT_HZ / options->sample_rate_hz;
    carrier_limits limits = limits_near(meter, view, meter->asked_frequency);
    limits.reach = fmin(reach, 0.5);
    limits.greatest_rate = fmin(limits.greatest_rate, reach / COVERED_OFFSET);
    const carrier_fit *fit = &found->carrier;
    if (limits.greatest_rate < limits.least_rate || !look_within(meter, view, limits, NULL, found) ||
        !is_carrier_at(meter, fit, fit->frequency) || !may_be_shifted(meter, view, found))
        return false;
    if (!carrier_meter_is_asked_for(meter, fit->frequency, fit->symbol_rate))
        log_line(&options->log,
                 "nothing at %+.0f Hz; taking the carrier of %.0f baud at %+.0f Hz as shifted by Doppler",
                 options->frequency_offset_hz, fit->symbol_rate * options->sample_rate_hz,
                 remainder(fit->frequency, 1) * options->sample_rate_hz);
    return true;
}

/* Tones in mere noise are not worth taking out. */
static bool are_tones_in_the_way(const carrier_meter *meter, sample_view view, double frequency)
{
    const double share = power_spectrum_spike_share(&meter->spectrum);
    const carrier_limits limits = limits_near(meter, view, frequency);
    carrier_guess guesses[MAX_CARRIER_GUESSES];
    return share > BLINDING_SHARE || (share > 0 && guess_carriers(&meter->spectrum, &limits, guesses) > 0 &&
                                      guesses[0].score > NOISE_SCORE);
}

/* On the plainest hump of the given width, or else at that frequency. */
static bool probe_near(const carrier_meter *meter, sample_view view, double frequency,
                       const window_plan *plan, acquisition_result *found)
{
    const carrier_limits limits = limits_near(meter, view, frequency);
    carrier_guess guesses[MAX_CARRIER_GUESSES];
    const bool has_hump = guess_carriers(&meter->spectrum, &limits, guesses) > 0;
    const probed_window window = {view, plan->first_sample, &found->correction,
                                  has_hump ? guesses[0].frequency : frequency, has_hump};
    return preamble_probe_look(plan->probe, &window, &found->carrier);
}

bool search_window(carrier_meter *meter, sample_view view, const window_plan *plan, acquisition_result *found)
{
    if (carrier_meter_take_spectrum(meter, view, &found->correction) == 0)
        return false;
    const double tuned = meter->asked_frequency;
    const bool recalls = !isnan(plan->recalled_frequency);
    found->tones.n_tones = 0;
    if (!meter->may_hold_patterns &&
        are_tones_in_the_way(meter, view, recalls ? plan->recalled_frequency : tuned))
        view = excise_tones(meter->excision, view, &found->correction, &found->tones);
    if (found->tones.n_tones > 0)
        power_spectrum_measure(&meter->spectrum, meter->spectra, &found->correction, view);
    return (recalls &&
            look_within(meter, view, limits_near(meter, view, plan->recalled_frequency), NULL, found)) ||
           look_within(meter, view, limits_near(meter, view, tuned), plan->n_fruitless, found) ||
           (plan->may_go_afield && look_afield(meter, view, found)) ||
           (plan->probe && probe_near(meter, view, recalls ? plan->recalled_frequency : tuned, plan, found));
}
