/* Windows of several lengths slide over the input: short ones find a strong or wide carrier soon, and long
 * ones a weak or narrow one. They are looked in only while that may tell something new. What a window finds
 * is measured again once more samples have come. */
#include "rx/dsp/acquire/acquisition.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "rx/dsp/acquire/hints.h"
#include "rx/dsp/acquire/look_planner.h"
#include "rx/dsp/acquire/refinement.h"
#include "rx/dsp/doppler.h"

enum {
    MAX_SAMPLES = 1 << 21,
    BLIND_WINDOW_SAMPLES = 1 << 17,
    WINDOW_SYMBOLS = 1 << 15, /* The shortest, when the rate is known. */
    WINDOW_GROWTH = 4,
    LEAST_WINDOW_SAMPLES = 1 << 13,
    EXTRA_SYMBOLS = 1 << 16, /* For the second measurement. */
    MAX_SPARSENESS = 4,
    EAGER_TRIES = 2, /* At a carrier that gives no lock. Then the search rests after each, */
    REST_RATIO = 3,  /* for so many times as long as the try took. */
};

static const double LONGEST_WAIT_S = 0.25;      /* Of samples, from one look to the next. */
static const double FULL_WATCH_HZ = 100e6;      /* The sample rate that one core can watch without a break. */
static const double PATIENCE_S = 1;             /* Of samples, before the user is told. */
static const double LONGEST_FIRST_WINDOW_S = 1; /* In a longer one, Doppler may smear a slow carrier. */

struct acquisition {
    carrier_meter *meter;
    preamble_probe *probe; /* May be NULL. */
    change_watch *watch;
    look_planner planner;
    size_t shortest_window, max_samples;

    double recalled_frequency;    /* NaN if there is none. */
    uint64_t start, looked_until; /* Samples. */
    bool has_found, has_complained;
    bool stays_home;       /* The last carrier stood where it was asked for, so any other is a neighbour. */
    uint64_t offered_from; /* Where the samples of the last carrier found began. */
    bool is_rejected;      /* That carrier gave no lock, and still seems to be there. */
    unsigned n_rejected;   /* In a row. */
    uint64_t rests_until;  /* After a few. */
    bool is_unchanged, repeats; /* With a spectrum as it was, it may be offered again without a look. */
    acquisition_result found;
    uint64_t found_from; /* The start of the window that showed it. */
};

static void choose_windows(acquisition *search, const waveform_options *options, bool may_hold_patterns)
{
    const double likely = likely_oversampling(options);
    search->shortest_window = likely > 0
                                  ? MIN(power_of_two_from(WINDOW_SYMBOLS * likely / M_SQRT2), MAX_SAMPLES)
                                  : BLIND_WINDOW_SAMPLES;
    search->max_samples =
        likely > 0 ? MIN(2 * WINDOW_GROWTH * search->shortest_window, MAX_SAMPLES) : MAX_SAMPLES;
    while (!may_hold_patterns && search->shortest_window / WINDOW_GROWTH >= LEAST_WINDOW_SAMPLES &&
           (double)search->shortest_window > LONGEST_FIRST_WINDOW_S * options->sample_rate_hz)
        search->shortest_window /= WINDOW_GROWTH;
    size_t lengths[MAX_WINDOW_LENGTHS], n_lengths = 0;
    for (size_t window = search->shortest_window; window <= search->max_samples; window *= WINDOW_GROWTH)
        lengths[n_lengths++] = window;
    planner_init(&search->planner, lengths, n_lengths, options->sample_rate_hz);
}

static change_watch *create_watch(const fft_bank *ffts, const waveform_options *options)
{
    const double likely = likely_oversampling(options);
    const double afield = options->has_neighbours ? 0 : DOPPLER_MAX_SHIFT_HZ / options->sample_rate_hz;
    const watch_settings settings = {
        .frequency = options->frequency_offset_hz / options->sample_rate_hz,
        .reach = (likely > 0 ? 1 / likely : 0.5) + afield,
        .least_rate = 1 / acquisition_greatest_oversampling(options),
        .sparseness = MIN(power_of_two_from(options->sample_rate_hz / FULL_WATCH_HZ), MAX_SPARSENESS)};
    return change_watch_create(ffts, &settings);
}

acquisition *acquisition_create(const fft_bank *ffts, const waveform_options *options,
                                const acquisition_settings *settings)
{
    acquisition *search = calloc(1, sizeof *search);
    if (!search)
        return NULL;
    search->recalled_frequency = NAN;
    choose_windows(search, options, settings->may_hold_patterns);
    search->watch = create_watch(ffts, options);
    search->meter = carrier_meter_create(ffts, options, settings, search->max_samples);
    const bool probes = given_oversampling(options) > 1 && settings->preambles.find;
    search->probe = probes ? preamble_probe_create(ffts, options, &settings->preambles) : NULL;
    if (search->watch && search->meter && (search->probe || !probes))
        return search;
    acquisition_destroy(search);
    return NULL;
}

void acquisition_destroy(acquisition *search)
{
    if (!search)
        return;
    preamble_probe_destroy(search->probe);
    change_watch_destroy(search->watch);
    carrier_meter_destroy(search->meter);
    free(search);
}

size_t acquisition_max_samples(const acquisition *search)
{
    return search->max_samples;
}

static bool lies_where_asked(const acquisition *search, double frequency)
{
    return carrier_meter_is_asked_for(search->meter, frequency, search->found.carrier.symbol_rate);
}

static void start_afresh(acquisition *search)
{
    change_watch_forget(search->watch);
    planner_refill(&search->planner);
    search->is_rejected = search->is_unchanged = false;
    search->n_rejected = 0;
    search->rests_until = 0;
}

void acquisition_reject(acquisition *search)
{
    search->is_rejected = true;
}

void acquisition_recall(acquisition *search, double frequency)
{
    search->stays_home &= lies_where_asked(search, frequency);
    search->recalled_frequency = frequency;
    if (isnan(frequency))
        start_afresh(search);
}

static sample_view view_between(const sample_span *span, uint64_t first, uint64_t end)
{
    return (sample_view){span->samples + (first - span->first_sample), end - first};
}

/* A carrier where it was asked for has the first second to itself. */
static bool may_look_afield(const acquisition *search, uint64_t end, bool is_last)
{
    const double n_seen = (double)(end - search->start);
    return !search->stays_home && !search->meter->options.has_neighbours &&
           (is_last || n_seen >= fmin(PATIENCE_S * search->meter->options.sample_rate_hz,
                                      (double)search->max_samples / 2));
}

/* Whenever half of it is new. */
static bool is_due(const acquisition *search, size_t window, uint64_t end)
{
    const uint64_t n_seen = end - search->start;
    return n_seen >= window && n_seen % (window / 2) == 0;
}

static void take_look(acquisition *search, const sample_span *span, const planned_look *look, uint64_t end)
{
    search->is_unchanged = false;
    search->found_from = look->plan.first_sample;
    search->found.end_sample = end;
    window_outcome outcome;
    search->has_found = search_window(search->meter, view_between(span, look->plan.first_sample, end),
                                      &look->plan, &search->found, &outcome);
    planner_record(&search->planner, look, &outcome);
}

/* Offers the planner each length of window that is due; at the end of the run, all that differ. */
static void look_until(acquisition *search, const sample_span *span, uint64_t end, bool is_last)
{
    if (search->is_rejected && end < search->rests_until)
        return;
    for (size_t length = 0; length < search->planner.n_lengths && !search->has_found; length++) {
        const size_t window = search->planner.lengths[length].n_samples;
        const size_t n_samples = MIN(window, end - span->first_sample);
        const bool adds_samples = length == 0 || n_samples > window / WINDOW_GROWTH;
        if (!is_due(search, window, end) && !(is_last && adds_samples))
            continue;
        search->has_found = search->repeats =
            search->is_rejected && search->is_unchanged && !planner_has_spare(&search->planner);
        planned_look look = {.length = length,
                             .is_last = is_last,
                             .plan = {.first_sample = end - n_samples,
                                      .probe = search->probe,
                                      .recalled_frequency = search->recalled_frequency,
                                      .may_go_afield = may_look_afield(search, end, is_last)}};
        if (!search->repeats && planner_approves(&search->planner, &look))
            take_look(search, span, &look, end);
    }
}

/* Once a rejected carrier has gone, no window may hold it, lest it be found again. */
static void watch_hop(acquisition *search, sample_view hop)
{
    const spectrum_change change = change_watch_feed(search->watch, hop);
    search->looked_until += hop.n_samples;
    search->is_unchanged &= change == CHANGE_NONE;
    planner_advance(&search->planner, search->looked_until, change);
    if (search->is_rejected && change == CHANGE_HERE) {
        search->is_rejected = false;
        search->start = search->looked_until;
        planner_restart(&search->planner, search->start);
    }
}

static void look_in_new_samples(acquisition *search, const sample_span *span)
{
    const uint64_t end = span->first_sample + span->n_samples;
    const size_t hop = search->shortest_window / 2;
    while (!search->has_found && search->looked_until + hop <= end) {
        watch_hop(search, view_between(span, search->looked_until, search->looked_until + hop));
        look_until(search, span, search->looked_until, false);
    }
    if (span->ends_run && span->n_samples > 0)
        look_until(search, span, end, true);
}

static void offer_again(acquisition *search, const sample_span *span, tune_result *result,
                        acquisition_result *finding)
{
    search->offered_from =
        search->looked_until - MIN(search->shortest_window, search->looked_until - span->first_sample);
    search->is_rejected = false;
    *finding = search->found;
    finding->end_sample = search->offered_from;
    result->n_dropped = search->offered_from - span->first_sample;
    result->ready = true;
}

/* A weak carrier may have begun well before the window that showed it, so this keeps what it can. */
static void finish(acquisition *search, const sample_span *span, tune_result *result,
                   acquisition_result *finding)
{
    const double samples_per_symbol = 1 / search->found.carrier.symbol_rate;
    const uint64_t window = search->found.end_sample - search->found_from;
    const uint64_t wanted_end = search->found.end_sample + (uint64_t)(EXTRA_SYMBOLS * samples_per_symbol);

    const bool is_old = search->is_rejected && search->planner.changed_anywhere == search->start;
    const uint64_t n_back = MIN((is_old ? 0 : search->max_samples / 2) + window, search->found.end_sample);
    const uint64_t first = MAX(span->first_sample, search->found.end_sample - n_back);
    const uint64_t end = MIN(wanted_end, first + search->max_samples),
                   held_end = span->first_sample + span->n_samples;
    result->n_dropped = first - span->first_sample;
    result->n_wanted = end - first;
    result->ready = held_end >= end || span->ends_run;
    if (!result->ready)
        return;
    const sample_view view = view_between(span, search->found_from, MIN(end, held_end));
    search->meter->cost_ns = 0;
    refine_finding(search->meter, view, &search->found);
    planner_charge(&search->planner, search->meter->cost_ns);
    search->is_rejected = false;
    search->is_unchanged = search->found.drift == 0;
    search->offered_from = first;
    *finding = search->found;
    finding->n_samples_to_middle = (double)(search->found_from - first) + (double)view.n_samples / 2;
    finding->carrier.frequency -= finding->drift * finding->n_samples_to_middle;
    search->stays_home = finding->drift == 0 && lies_where_asked(search, search->found.carrier.frequency);
}

/* Asks for ever more at a time, so that the calls are few. */
static void ask_for_more(const acquisition *search, const sample_span *span, tune_result *result)
{
    const size_t hop = search->shortest_window / 2;
    const size_t patient = (size_t)fmin(LONGEST_WAIT_S * search->meter->options.sample_rate_hz, MAX_SAMPLES);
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
                              n_seen > PATIENCE_S * search->meter->options.sample_rate_hz);
}

/* Cancelling tones doubles the cost of a try. */
static uint64_t rest_ratio(const acquisition *search)
{
    return search->found.tones.n_tones > 0 ? 2 * REST_RATIO : REST_RATIO;
}

/* A carrier that gave lock was worth all that it cost to find. */
static void restart(acquisition *search, uint64_t first_sample)
{
    if (search->has_found && !search->is_rejected)
        start_afresh(search);
    else if (search->has_found && ++search->n_rejected >= EAGER_TRIES)
        search->rests_until = first_sample + rest_ratio(search) * (first_sample - search->offered_from);
    planner_restart(&search->planner, first_sample);
    if (search->probe)
        preamble_probe_restart(search->probe, first_sample);
    search->start = search->looked_until = first_sample;
    search->has_found = search->repeats = false;
}

void acquisition_step(acquisition *search, const sample_span *span, tune_result *result,
                      acquisition_result *finding)
{
    *result = (tune_result){0};
    if (span->n_samples == 0)
        restart(search, span->first_sample);
    look_in_new_samples(search, span);
    if (search->has_found) {
        search->has_complained = false;
        if (search->repeats)
            offer_again(search, span, result, finding);
        else
            finish(search, span, result, finding);
        return;
    }
    if (!search->has_complained && !search->is_rejected && span->n_samples > 0 &&
        is_out_of_patience(search, span)) {
        search->has_complained = true;
        hint_at_cause(search->meter, (sample_view){span->samples, span->n_samples});
    }
    ask_for_more(search, span, result);
}
