#include "rx/dsp/acquire/window_search.h"

#include "base/arith.h"
#include "rx/dsp/doppler.h"

enum { MAX_HUMPS = 3, LEAST_TESTED_SYMBOLS = 1 << 15, MOST_HUMP_SYMBOLS = 1 << 17 };

static const double EXPECTED_RATE_ERROR = 0.07, EXPECTED_ROLLOFF = 0.2;
static const double SURE_SNR = 80;        /* Of a line. No chance pattern gets there. */
static const double LIKE_WIDTHS = 0.2;    /* One search serves for humps that differ by this fraction. */
static const double NOISE_SCORE = 5;      /* Of a guess. Noise beside a tone seldom gets there. */
static const double DOUBTFUL_SCORE = 4;   /* Of a guess afield, where noise has more chances. */
static const double BLINDING_SHARE = 0.2; /* Of the power. Tones with more may hide the edges. */

/* A search round a hump takes three passes, and this for each symbol. */
static const double HUMP_PASSES = 3, BLIND_HUMP_SYMBOL_NS = 600, GIVEN_HUMP_SYMBOL_NS = 40;

/* One call's work. */
typedef struct {
    carrier_meter *meter;
    sample_view view;
    const window_plan *plan;
    acquisition_result *found;
    window_outcome *outcome;
} window_look;

typedef struct {
    carrier_limits limits;
    carrier_guess items[MAX_CARRIER_GUESSES + 1]; /* The best first. */
    size_t count;
} guess_list;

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

static void make_guesses(const window_look *look, carrier_limits limits, guess_list *guesses)
{
    const double given = look->meter->given_oversampling;
    guesses->limits = limits;
    guesses->count = carrier_meter_guess(look->meter, &limits, guesses->items);
    for (size_t i = 0; i < guesses->count && given > 0; i++) {
        guesses->items[i].symbol_rate = 1 / given;
        guesses->items[i].rate_error = GIVEN_RATE_ERROR;
    }
}

static void guess_near(const window_look *look, double frequency, guess_list *guesses)
{
    make_guesses(look, carrier_meter_limits(look->meter, look->view.n_samples, frequency), guesses);
}

/* Stronger neighbours can hide both edges of a carrier in a band, but that one's place and width are known.
 */
static void add_expected_guess(const carrier_meter *meter, guess_list *guesses)
{
    const double oversampling = likely_oversampling(&meter->options);
    if (meter->options.has_neighbours && oversampling > 1)
        guesses->items[guesses->count++] = (carrier_guess){
            .frequency = meter->asked_frequency,
            .symbol_rate = 1 / oversampling,
            .rate_error = meter->given_oversampling > 0 ? GIVEN_RATE_ERROR : EXPECTED_RATE_ERROR,
            .rolloff = EXPECTED_ROLLOFF};
}

static bool spans_gap(const window_look *look, const guess_list *guesses, const carrier_guess *guess)
{
    return power_spectrum_dips_at(&look->meter->spectrum, guess, guesses->limits.frequency);
}

/* Afield, a long window serves only a carrier that is alone: one that drifts would be smeared. */
static window_doubt doubt_of(const window_look *look, const guess_list *guesses, const carrier_guess *guess)
{
    const bool is_best = guess == guesses->items;
    if (guess->score == 0 || samples_to_settle(guess) <= look->view.n_samples)
        return DOUBT_OF_NONE;
    if (guesses->limits.reach > 0)
        return guess->score > DOUBTFUL_SCORE &&
                       power_spectrum_is_alone(&look->meter->spectrum, guess->frequency, guess->symbol_rate)
                   ? DOUBT_OF_SOME
                   : DOUBT_OF_NONE;
    return spans_gap(look, guesses, guess) ? DOUBT_OF_NONE : is_best ? DOUBT_OF_BEST : DOUBT_OF_SOME;
}

static bool test_guess(const window_look *look, const guess_list *guesses, const carrier_guess *guess,
                       carrier_fit *fit)
{
    carrier_meter *meter = look->meter;
    const size_t n_enough =
        MAX(samples_to_settle(guess), (size_t)(LEAST_TESTED_SYMBOLS / guess->symbol_rate));
    const bool reads_all = !look->plan->is_steady || meter->may_hold_patterns;
    if (!reads_all && look->plan->follows_shorter && guesses->limits.reach == 0 &&
        spans_gap(look, guesses, guess) && n_enough <= look->view.n_samples / 2)
        return false; /* Strong neighbours, which a shorter window has tested. */
    if (!carrier_meter_test(meter, reads_all ? look->view : last_of(look->view, n_enough),
                            &look->found->correction, guess, fit)) {
        look->outcome->doubt = MAX(look->outcome->doubt, doubt_of(look, guesses, guess));
        return false;
    }
    return carrier_meter_reaches(meter, fit) && !carrier_meter_is_gap(meter, fit) &&
           (!meter->options.has_neighbours || carrier_meter_lies_at(meter, fit, guesses->limits.frequency));
}

static bool test_guesses(const window_look *look, const guess_list *guesses)
{
    carrier_fit fits[COUNT_OF(guesses->items)];
    size_t n_fits = 0;
    for (const carrier_guess *guess = guesses->items; guess < guesses->items + guesses->count; guess++)
        n_fits += !is_explained(guess, fits, n_fits) && test_guess(look, guesses, guess, &fits[n_fits]);
    const carrier_fit *best = likeliest_fit(fits, n_fits);
    if (best)
        look->found->carrier = *best;
    return best;
}

/* Picks the best plain guesses that differ in width, and returns how many. Long windows are kept for those
 * that look like the work of an echo. */
static size_t pick_humps(const window_look *look, const guess_list *guesses,
                         const carrier_guess *humps[MAX_HUMPS])
{
    size_t n_humps = 0;
    for (const carrier_guess *guess = guesses->items;
         guess < guesses->items + guesses->count && n_humps < MAX_HUMPS; guess++) {
        const bool is_wide = guess->symbol_rate * (double)look->view.n_samples > 2 * LEAST_TESTED_SYMBOLS;
        const bool is_unlikely = power_spectrum_is_flat(&look->meter->spectrum, guess) ||
                                 (is_wide && spans_gap(look, guesses, guess));
        bool is_new = guess->score > PLAIN_SCORE && !(is_unlikely && look->plan->follows_shorter);
        for (size_t i = 0; i < n_humps; i++)
            is_new &= fabs(log(guess->symbol_rate / humps[i]->symbol_rate)) > LIKE_WIDTHS;
        if (is_new)
            humps[n_humps++] = guess;
    }
    return n_humps;
}

static double cost_of_hump_ns(const window_look *look, sample_view view, const carrier_guess *hump)
{
    const double symbol_ns =
        look->meter->given_oversampling > 0 ? GIVEN_HUMP_SYMBOL_NS : BLIND_HUMP_SYMBOL_NS;
    return (HUMP_PASSES * PASS_NS + symbol_ns * hump->symbol_rate) * (double)view.n_samples;
}

/* No guess showed a line, but an echo may have moved the edges. */
static bool search_round_humps(const window_look *look, const guess_list *guesses)
{
    carrier_meter *meter = look->meter;
    const carrier_guess *humps[MAX_HUMPS];
    const size_t n_humps = pick_humps(look, guesses, humps);
    carrier_limits limits = guesses->limits;
    if (meter->given_oversampling > 0) {
        limits.least_rate *= 1 - GIVEN_RATE_ERROR;
        limits.greatest_rate *= 1 + GIVEN_RATE_ERROR;
    }
    carrier_fit *fit = &look->found->carrier;
    for (size_t i = 0; i < n_humps; i++) {
        const double n_symbols = look->plan->precedes_longer ? LEAST_TESTED_SYMBOLS : MOST_HUMP_SYMBOLS;
        const sample_view view = last_of(look->view, (size_t)(n_symbols / humps[i]->symbol_rate));
        look->outcome->humps_cost_ns += cost_of_hump_ns(look, view, humps[i]);
        if (search_symbol_rate(meter->line, &look->found->correction, view, humps[i], &limits, fit) &&
            carrier_meter_reaches(meter, fit) && carrier_meter_lies_at(meter, fit, limits.frequency))
            return true;
    }
    return false;
}

static bool look_where_recalled(const window_look *look)
{
    guess_list guesses;
    guess_near(look, look->plan->recalled_frequency, &guesses);
    return test_guesses(look, &guesses);
}

static bool look_where_asked(const window_look *look)
{
    guess_list guesses;
    guess_near(look, look->meter->asked_frequency, &guesses);
    add_expected_guess(look->meter, &guesses);
    return test_guesses(look, &guesses) || (look->plan->searches_humps && search_round_humps(look, &guesses));
}

/* In a band of several, one that stands still is a neighbour of the carrier that was asked for. */
static bool may_be_shifted(const window_look *look)
{
    const carrier_fit *fit = &look->found->carrier;
    if (power_spectrum_is_alone(&look->meter->spectrum, fit->frequency, fit->symbol_rate))
        return true;
    const carrier_sweep sweep = carrier_meter_sweep(look->meter, look->view, &look->found->correction, fit);
    return fabs(sweep.drift) > sweep.drift_error;
}

/* For a carrier so slow that Doppler may have moved it right off its place. */
static bool look_afield(const window_look *look)
{
    const carrier_meter *meter = look->meter;
    const waveform_options *options = &meter->options;
    const double reach = DOPPLER_MAX_SHIFT_HZ / options->sample_rate_hz;
    carrier_limits limits = carrier_meter_limits(meter, look->view.n_samples, meter->asked_frequency);
    limits.reach = fmin(reach, 0.5);
    limits.greatest_rate = fmin(limits.greatest_rate, reach / COVERED_OFFSET);
    if (limits.greatest_rate < limits.least_rate)
        return false;
    guess_list guesses;
    make_guesses(look, limits, &guesses);
    const carrier_fit *fit = &look->found->carrier;
    if (!test_guesses(look, &guesses) || !carrier_meter_lies_at(meter, fit, fit->frequency) ||
        !may_be_shifted(look))
        return false;
    if (!carrier_meter_is_asked_for(meter, fit->frequency, fit->symbol_rate))
        log_line(&options->log,
                 "nothing at %+.0f Hz; taking the carrier of %.0f baud at %+.0f Hz as shifted by Doppler",
                 options->centre_hz + options->frequency_offset_hz,
                 fit->symbol_rate * options->sample_rate_hz, carrier_meter_hz(meter, fit->frequency));
    return true;
}

/* Tones in mere noise are not worth taking out. */
static bool are_tones_in_the_way(const window_look *look, double frequency)
{
    const double share = power_spectrum_spike_share(&look->meter->spectrum);
    if (share > BLINDING_SHARE || !(share > 0))
        return share > 0;
    guess_list guesses;
    guess_near(look, frequency, &guesses);
    return guesses.count > 0 && guesses.items[0].score > NOISE_SCORE;
}

/* On the plainest hump of the given width, or else at that frequency. */
static bool probe_near(const window_look *look, double frequency)
{
    guess_list guesses;
    guess_near(look, frequency, &guesses);
    const bool has_hump = guesses.count > 0;
    const probed_window window = {look->view, look->plan->first_sample, &look->found->correction,
                                  has_hump ? guesses.items[0].frequency : frequency, has_hump};
    return preamble_probe_look(look->plan->probe, &window, &look->found->carrier);
}

static bool look_everywhere(window_look *look)
{
    carrier_meter *meter = look->meter;
    const window_plan *plan = look->plan;
    acquisition_result *found = look->found;
    if (carrier_meter_take_spectrum(meter, look->view, &found->correction) == 0)
        return false;
    const bool recalls = !isnan(plan->recalled_frequency);
    const double likeliest = recalls ? plan->recalled_frequency : meter->asked_frequency;
    found->tones.n_tones = 0;
    if (!meter->may_hold_patterns && are_tones_in_the_way(look, likeliest))
        look->view = carrier_meter_excise(meter, look->view, &found->correction, &found->tones);
    if (found->tones.n_tones > 0)
        power_spectrum_measure(&meter->spectrum, meter->spectra, &found->correction, look->view);
    if (plan->goes_only_afield)
        return look_afield(look);
    return (recalls && look_where_recalled(look)) || look_where_asked(look) ||
           (plan->may_go_afield && look_afield(look)) || (plan->probe && probe_near(look, likeliest));
}

bool search_window(carrier_meter *meter, sample_view view, const window_plan *plan, acquisition_result *found,
                   window_outcome *outcome)
{
    *outcome = (window_outcome){0};
    meter->cost_ns = 0;
    const bool has_found = look_everywhere(&(window_look){meter, view, plan, found, outcome});
    outcome->cost_ns = meter->cost_ns;
    return has_found;
}
