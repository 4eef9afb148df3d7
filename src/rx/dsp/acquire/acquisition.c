/* Windows of several lengths slide over the input: short ones find a strong or wide carrier soon, and long
 * ones a weak or narrow one. What a window finds is measured again once more samples have come. */
#include "rx/dsp/acquire/acquisition.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "rx/dsp/acquire/sweep.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/doppler.h"
#include "rx/dsp/filter/down_converter.h"

enum {
    MAX_SAMPLES = 1 << 21,
    BLIND_WINDOW_SAMPLES = 1 << 17,
    WINDOW_SYMBOLS = 1 << 15, /* The shortest, when the rate is known. */
    WINDOW_GROWTH = 4,
    LEAST_WINDOW_SAMPLES = 1 << 13,
    LEAST_WINDOW_SYMBOLS = 1000,
    EXTRA_SYMBOLS = 1 << 16, /* For the second measurement. */
    MAX_ROLLOFFS = 16,
    MAX_HUMPS = 3,
    MAX_WINDOWS = 8,        /* Lengths of window. */
    LOOKS_PER_SEARCH = 256, /* In the end, while something plain shows no line. */
};

_Static_assert((int)SPECTROGRAM_MAX_BINS <= DOWN_CONVERTER_LEAST_FFT_SIZE, "the two share their FFTs");

static const double LEAST_OVERSAMPLING = 1.04;
static const double GIVEN_RATE_ERROR = 0.01;
static const double FOUND_RATE_ERROR = 0.004;
static const double LONGEST_WAIT_S = 0.25; /* Of samples, from one look to the next. */
static const double FULL_SEARCH_HZ = 12e6; /* The sample rate that one core can search without a break. */
static const double PATIENCE_S = 1;        /* Of samples, before the user is told. */
static const double PLAIN_SCORE = 8;       /* Of a guess that is worth telling of. */
static const double SURE_SNR = 80;         /* Of a line. No chance pattern gets there. */
static const double LIKE_WIDTHS = 0.2;     /* One search serves for humps that differ by this fraction. */
static const double NOISE_SCORE = 5;       /* Of a guess. Noise beside a tone seldom gets there. */
static const double BLINDING_SHARE = 0.2;  /* Of the power. Tones with more may hide the edges. */

static const double LONGEST_FIRST_WINDOW_S = 1; /* In a longer one, Doppler may smear a slow carrier. */
static const double NEGLIGIBLE_SWEEP = 0.01;    /* Symbol rates, within a window. */
static const double COVERED_OFFSET = 0.45;      /* Symbol rates. So near, a carrier lies where asked. */
static const double LIKE_SNR = 0.9;             /* The ratio of two lines that are as good as each other. */

struct acquisition {
    waveform_options options;
    removable_faults removes;
    bool may_hold_patterns;
    double rolloffs[MAX_ROLLOFFS];
    size_t shortest_window, max_samples;
    spectrogram *spectra;
    symbol_rate_estimator *line;
    tone_excision *excision;
    sweep_meter *sweeps;
    power_spectrum spectrum;
    unsigned n_fruitless[MAX_WINDOWS]; /* Looks in a row at something plain that showed no line. */

    double recalled_frequency;    /* NaN if there is none. */
    uint64_t start, looked_until; /* Samples. */
    bool has_found, has_complained;
    bool stays_home; /* The last carrier stood where it was asked for, so any other is a neighbour. */
    acquisition_result found;
    uint64_t found_from; /* The start of the window that showed it. */
};

static double given_oversampling(const waveform_options *options)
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

acquisition *acquisition_create(const fft_bank *ffts, const waveform_options *options,
                                const acquisition_settings *settings)
{
    acquisition *search = calloc(1, sizeof *search);
    if (!search)
        return NULL;
    const double given = given_oversampling(options);
    search->options = *options;
    search->recalled_frequency = NAN;
    search->removes = (removable_faults){settings->removes_dc, settings->balances_iq};
    search->may_hold_patterns = settings->may_hold_patterns;
    search->shortest_window = given > 0
                                  ? MIN(power_of_two_from(WINDOW_SYMBOLS * given / M_SQRT2), MAX_SAMPLES)
                                  : BLIND_WINDOW_SAMPLES;
    search->max_samples =
        given > 0 ? MIN(2 * WINDOW_GROWTH * search->shortest_window, MAX_SAMPLES) : MAX_SAMPLES;
    while (!search->may_hold_patterns && search->shortest_window / WINDOW_GROWTH >= LEAST_WINDOW_SAMPLES &&
           (double)search->shortest_window > LONGEST_FIRST_WINDOW_S * options->sample_rate_hz)
        search->shortest_window /= WINDOW_GROWTH;
    search->spectra = spectrogram_create(ffts);
    search->sweeps = sweep_meter_create(search->spectra);
    search->line = symbol_rate_estimator_create(ffts, search->spectra, search->rolloffs,
                                                list_rolloffs(search->rolloffs, options, settings));
    search->excision = tone_excision_create(ffts, search->spectra, search->max_samples);
    if (search->spectra && search->sweeps && search->line && search->excision)
        return search;
    acquisition_destroy(search);
    return NULL;
}

void acquisition_destroy(acquisition *search)
{
    if (!search)
        return;
    tone_excision_destroy(search->excision);
    symbol_rate_estimator_destroy(search->line);
    sweep_meter_destroy(search->sweeps);
    spectrogram_destroy(search->spectra);
    free(search);
}

size_t acquisition_max_samples(const acquisition *search)
{
    return search->max_samples;
}

static double asked_frequency(const acquisition *search)
{
    return search->options.frequency_offset_hz / search->options.sample_rate_hz;
}

static bool lies_where_asked(const acquisition *search, double frequency)
{
    return fabs(remainder(frequency - asked_frequency(search), 1)) <
           COVERED_OFFSET * search->found.carrier.symbol_rate;
}

void acquisition_recall(acquisition *search, double frequency)
{
    search->stays_home &= lies_where_asked(search, frequency);
    search->recalled_frequency = frequency;
}

static sample_view view_between(const sample_span *span, uint64_t first, uint64_t end)
{
    return (sample_view){span->samples + (first - span->first_sample), end - first};
}

/* The rates that a window of this length can show. */
static carrier_limits blind_limits(size_t n_samples)
{
    return (carrier_limits){
        .least_rate = fmax(1.0 / MAX_SAMPLES_PER_SYMBOL, (double)LEAST_WINDOW_SYMBOLS / (double)n_samples),
        .greatest_rate = 1 / LEAST_OVERSAMPLING,
    };
}

/* Returns the rms, and with it measures the power spectrum unless that is 0. */
static double take_spectrum(acquisition *search, sample_view view, sample_correction *correction)
{
    const double given = given_oversampling(&search->options);
    const double samples_per_symbol = given > 0 ? given : fmax(2, (double)view.n_samples / WINDOW_SYMBOLS);
    const double rms = correction_fit(correction, view, samples_per_symbol, search->removes);
    if (rms > 0)
        power_spectrum_measure(&search->spectrum, search->spectra, correction, view);
    return rms;
}

static bool is_within_reach(const acquisition *search, const carrier_fit *fit)
{
    return 1 / fit->symbol_rate >= least_oversampling(&search->options) &&
           1 / fit->symbol_rate <= acquisition_greatest_oversampling(&search->options);
}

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

static carrier_limits limits_near(const acquisition *search, sample_view view, double frequency)
{
    const double given = given_oversampling(&search->options);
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
static bool is_carrier_at(const acquisition *search, const carrier_fit *fit, double frequency)
{
    const double share = power_spectrum_share(&search->spectrum, fit->frequency, fit->symbol_rate);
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
static bool search_round_humps(acquisition *search, sample_view view, carrier_limits limits,
                               const carrier_guess *guesses, size_t n_guesses, unsigned *n_fruitless)
{
    const carrier_guess *humps[MAX_HUMPS];
    const size_t n_humps = pick_humps(guesses, n_guesses, humps);
    const unsigned count = *n_fruitless = n_humps > 0 ? *n_fruitless + 1 : 0;
    if (n_humps == 0 || !is_search_due(count))
        return false;
    if (given_oversampling(&search->options) > 0) {
        limits.least_rate *= 1 - GIVEN_RATE_ERROR;
        limits.greatest_rate *= 1 + GIVEN_RATE_ERROR;
    }
    carrier_fit *fit = &search->found.carrier;
    for (size_t i = 0; i < n_humps; i++)
        if (search_symbol_rate(search->line, &search->found.correction, view, humps[i], &limits, fit) &&
            is_within_reach(search, fit) && is_carrier_at(search, fit, limits.frequency))
            return true;
    return false;
}

/* Looks in the power spectrum last taken. With no `n_fruitless`, it trusts the spectrum's edges. */
static bool look_within(acquisition *search, sample_view view, carrier_limits limits, unsigned *n_fruitless)
{
    const sample_correction *correction = &search->found.correction;
    const double given = given_oversampling(&search->options);
    carrier_guess guesses[MAX_CARRIER_GUESSES];
    carrier_fit fits[MAX_CARRIER_GUESSES];
    const size_t n_guesses = guess_carriers(&search->spectrum, &limits, guesses);
    size_t n_fits = 0;
    for (carrier_guess *guess = guesses; guess < guesses + n_guesses; guess++) {
        if (given > 0) {
            guess->symbol_rate = 1 / given;
            guess->rate_error = GIVEN_RATE_ERROR;
        }
        n_fits += !is_explained(guess, fits, n_fits) &&
                  estimate_symbol_rate(search->line, correction, view, guess, &fits[n_fits]) &&
                  is_within_reach(search, &fits[n_fits]);
    }
    const carrier_fit *best = likeliest_fit(fits, n_fits);
    if (best)
        search->found.carrier = *best;
    return best || (n_fruitless && search_round_humps(search, view, limits, guesses, n_guesses, n_fruitless));
}

/* Where no orbit could move the carrier far, it is not worth measuring. */
static carrier_sweep find_sweep(acquisition *search, sample_view view, const sample_correction *correction)
{
    const carrier_fit *carrier = &search->found.carrier;
    const double rate = carrier->symbol_rate;
    const double max_drift = doppler_max_drift(rate * search->options.sample_rate_hz) * rate * rate;
    const double max_sweep = max_drift * (double)view.n_samples;
    if (max_sweep < NEGLIGIBLE_SWEEP * rate)
        return (carrier_sweep){.frequency = carrier->frequency, .drift_error = INFINITY};
    const sweep_limits limits = {.symbol_rate = rate,
                                 .frequency = carrier->frequency,
                                 .reach = fmin(max_sweep / 2, rate / 2) + carrier->frequency_error * rate,
                                 .max_drift = max_drift};
    return sweep_measure(search->sweeps, correction, view, &limits);
}

/* In a band of several, one that stands still is a neighbour of the carrier that was asked for. */
static bool may_be_shifted(acquisition *search, sample_view view)
{
    const carrier_fit *fit = &search->found.carrier;
    if (power_spectrum_is_alone(&search->spectrum, fit->frequency, fit->symbol_rate))
        return true;
    const carrier_sweep sweep = find_sweep(search, view, &search->found.correction);
    return fabs(sweep.drift) > sweep.drift_error;
}

/* For a carrier so slow that Doppler may have moved it right off its place. */
static bool look_afield(acquisition *search, sample_view view)
{
    const waveform_options *options = &search->options;
    const double reach = DOPPLER_MAX_SHIFT_HZ / options->sample_rate_hz;
    carrier_limits limits = limits_near(search, view, asked_frequency(search));
    limits.reach = fmin(reach, 0.5);
    limits.greatest_rate = fmin(limits.greatest_rate, reach / COVERED_OFFSET);
    const carrier_fit *fit = &search->found.carrier;
    if (limits.greatest_rate < limits.least_rate || !look_within(search, view, limits, NULL) ||
        !is_carrier_at(search, fit, fit->frequency) || !may_be_shifted(search, view))
        return false;
    if (!lies_where_asked(search, fit->frequency))
        log_line(&options->log,
                 "nothing at %+.0f Hz; taking the carrier of %.0f baud at %+.0f Hz as shifted by Doppler",
                 options->frequency_offset_hz, fit->symbol_rate * options->sample_rate_hz,
                 remainder(fit->frequency, 1) * options->sample_rate_hz);
    return true;
}

/* A carrier where it was asked for has the first second to itself. */
static bool may_look_afield(const acquisition *search, bool is_last)
{
    const double n_seen = (double)(search->found.end_sample - search->start);
    return !search->stays_home && (is_last || n_seen >= fmin(PATIENCE_S * search->options.sample_rate_hz,
                                                             (double)search->max_samples / 2));
}

/* Tones in mere noise are not worth taking out. */
static bool are_tones_in_the_way(const acquisition *search, sample_view view, double frequency)
{
    const double share = power_spectrum_spike_share(&search->spectrum);
    const carrier_limits limits = limits_near(search, view, frequency);
    carrier_guess guesses[MAX_CARRIER_GUESSES];
    return share > BLINDING_SHARE || (share > 0 && guess_carriers(&search->spectrum, &limits, guesses) > 0 &&
                                      guesses[0].score > NOISE_SCORE);
}

static bool look_in_window(acquisition *search, sample_view view, unsigned *n_fruitless, bool is_last)
{
    acquisition_result *found = &search->found;
    if (take_spectrum(search, view, &found->correction) == 0)
        return false;
    const double tuned = asked_frequency(search);
    const bool recalls = !isnan(search->recalled_frequency);
    found->tones.n_tones = 0;
    if (!search->may_hold_patterns &&
        are_tones_in_the_way(search, view, recalls ? search->recalled_frequency : tuned))
        view = excise_tones(search->excision, view, &found->correction, &found->tones);
    if (found->tones.n_tones > 0)
        power_spectrum_measure(&search->spectrum, search->spectra, &found->correction, view);
    return (recalls &&
            look_within(search, view, limits_near(search, view, search->recalled_frequency), NULL)) ||
           look_within(search, view, limits_near(search, view, tuned), n_fruitless) ||
           (may_look_afield(search, is_last) && look_afield(search, view));
}

/* Usually whenever half of it is new. A fast input that has long shown nothing gets fewer looks, lest it
 * overrun the search. */
static bool is_due(const acquisition *search, size_t window, uint64_t end)
{
    const uint64_t n_seen = end - search->start;
    const size_t sparseness = MIN(power_of_two_from(search->options.sample_rate_hz / FULL_SEARCH_HZ),
                                  search->max_samples / search->shortest_window);
    return n_seen >= window && n_seen % (window / 2 * (n_seen > search->max_samples ? sparseness : 1)) == 0;
}

/* Tries each length of window that is due; at the end of the run, all that differ. */
static void look_until(acquisition *search, const sample_span *span, uint64_t end, bool is_last)
{
    unsigned *n_fruitless = search->n_fruitless;
    for (size_t window = search->shortest_window; window <= search->max_samples && !search->has_found;
         window *= WINDOW_GROWTH, n_fruitless++) {
        const size_t n_samples = MIN(window, end - span->first_sample);

        const bool adds_samples = window == search->shortest_window || n_samples > window / WINDOW_GROWTH;
        if (!is_due(search, window, end) && !(is_last && adds_samples))
            continue;
        search->found_from = end - n_samples;
        search->found.end_sample = end;
        search->has_found =
            look_in_window(search, view_between(span, search->found_from, end), n_fruitless, is_last);
    }
}

static void look_in_new_samples(acquisition *search, const sample_span *span)
{
    const uint64_t end = span->first_sample + span->n_samples;
    const size_t hop = search->shortest_window / 2;
    while (!search->has_found && search->looked_until + hop <= end) {
        search->looked_until += hop;
        look_until(search, span, search->looked_until, false);
    }
    if (span->ends_run && span->n_samples > 0)
        look_until(search, span, end, true);
}

/* Measures the carrier that was found again, with this sweep taken off. */
static bool fit_along(acquisition *search, sample_view view, const sample_correction *correction,
                      carrier_sweep sweep, carrier_fit *fit)
{
    const carrier_guess guess = {.frequency = sweep.frequency,
                                 .symbol_rate = search->found.carrier.symbol_rate,
                                 .rate_error = FOUND_RATE_ERROR,
                                 .rolloff = search->found.carrier.rolloff};
    spectrogram_follow(search->spectra, view.samples + view.n_samples / 2, sweep.drift);
    const bool fits =
        estimate_symbol_rate(search->line, correction, view, &guess, fit) && is_within_reach(search, fit);
    spectrogram_follow(search->spectra, NULL, 0);
    return fits;
}

/* A drift counts only if the symbol clock shows at least as well along it. */
static void measure_again(acquisition *search, sample_view view)
{
    acquisition_result *found = &search->found;
    sample_correction correction;
    correction_fit(&correction, view, 1 / found->carrier.symbol_rate, search->removes);
    tone_list tones;
    view = excise_tones(search->excision, view, &correction, &tones);
    const carrier_sweep sweep = find_sweep(search, view, &correction);
    carrier_fit fit, swept;
    if (!fit_along(search, view, &correction, (carrier_sweep){.frequency = found->carrier.frequency}, &fit))
        fit.snr = 0;
    const bool drifts = fabs(sweep.drift) > sweep.drift_error &&
                        fit_along(search, view, &correction, sweep, &swept) && swept.snr > LIKE_SNR * fit.snr;
    found->drift = drifts ? sweep.drift : 0;
    found->drift_error = sweep.drift_error + fabs(sweep.drift - found->drift);
    if (drifts || fit.snr > found->carrier.snr / 2) {
        found->carrier = drifts ? swept : fit;
        found->correction = correction;
        found->tones = tones;
    }
    found->correction.samples_per_symbol = 1 / found->carrier.symbol_rate;
}

/* A weak carrier may have begun well before the window that showed it, so this keeps what it can. */
static void finish(acquisition *search, const sample_span *span, tune_result *result,
                   acquisition_result *finding)
{
    const double samples_per_symbol = 1 / search->found.carrier.symbol_rate;
    const uint64_t window = search->found.end_sample - search->found_from;
    const uint64_t wanted_end = search->found.end_sample + (uint64_t)(EXTRA_SYMBOLS * samples_per_symbol);

    const uint64_t n_back = MIN(search->max_samples / 2 + window, search->found.end_sample);
    const uint64_t first = MAX(span->first_sample, search->found.end_sample - n_back);
    const uint64_t end = MIN(wanted_end, first + search->max_samples),
                   held_end = span->first_sample + span->n_samples;
    result->n_dropped = first - span->first_sample;
    result->n_wanted = end - first;
    result->ready = held_end >= end || span->ends_run;
    if (!result->ready)
        return;
    const sample_view view = view_between(span, search->found_from, MIN(end, held_end));
    measure_again(search, view);
    *finding = search->found;
    finding->n_samples_to_middle = (double)(search->found_from - first) + (double)view.n_samples / 2;
    finding->carrier.frequency -= finding->drift * finding->n_samples_to_middle;
    search->stays_home = finding->drift == 0 && lies_where_asked(search, search->found.carrier.frequency);
}

static void describe_carrier(const acquisition *search, const carrier_fit *fit)
{
    const waveform_options *options = &search->options;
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

/* Looks for any carrier at all, and says what there is. */
static void complain(acquisition *search, sample_view view)
{
    const waveform_options *options = &search->options;
    sample_correction correction;
    const double rms = take_spectrum(search, view, &correction);
    if (rms == 0) {
        log_line(&options->log,
                 "no lock: the samples are silent; check that the source is running, and its gain");
        return;
    }
    carrier_limits limits = blind_limits(view.n_samples);
    limits.reach = 0.5;
    carrier_guess guesses[MAX_CARRIER_GUESSES];
    const size_t n_guesses = guess_carriers(&search->spectrum, &limits, guesses);
    for (size_t i = 0; i < n_guesses; i++) {
        carrier_fit fit;
        if (estimate_symbol_rate(search->line, &correction, view, &guesses[i], &fit)) {
            describe_carrier(search, &fit);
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

/* Asks for ever more at a time, since the caller prepares the whole span for each call. */
static void ask_for_more(const acquisition *search, const sample_span *span, tune_result *result)
{
    const size_t hop = search->shortest_window / 2;
    const size_t patient = (size_t)fmin(LONGEST_WAIT_S * search->options.sample_rate_hz, MAX_SAMPLES);
    const size_t n_more = MAX(hop, MIN(MIN(span->n_samples, search->max_samples / 2), patient) / hop * hop);
    const size_t half = search->max_samples / 2; /* The longest window must be whole when it is due. */
    const size_t n_until_due = half - (span->first_sample + span->n_samples - search->start) % half;
    const size_t n_total = span->n_samples + MIN(n_more, n_until_due);
    result->n_dropped = n_total > search->max_samples ? n_total - search->max_samples : 0;
    result->n_wanted = n_total - result->n_dropped;
}

static bool is_out_of_patience(const acquisition *search, const sample_span *span)
{
    const double n_seen = (double)(search->looked_until - search->start);
    return span->ends_run || (n_seen >= (double)search->max_samples / 2 &&
                              n_seen > PATIENCE_S * search->options.sample_rate_hz);
}

void acquisition_step(acquisition *search, const sample_span *span, tune_result *result,
                      acquisition_result *finding)
{
    *result = (tune_result){0};
    if (span->n_samples == 0) {
        search->start = search->looked_until = span->first_sample;
        search->has_found = false;
        memset(search->n_fruitless, 0, sizeof search->n_fruitless);
    }
    look_in_new_samples(search, span);
    if (search->has_found) {
        search->has_complained = false;
        finish(search, span, result, finding);
        return;
    }
    if (!search->has_complained && span->n_samples > 0 && is_out_of_patience(search, span)) {
        search->has_complained = true;
        complain(search, (sample_view){span->samples, span->n_samples});
    }
    ask_for_more(search, span, result);
}
