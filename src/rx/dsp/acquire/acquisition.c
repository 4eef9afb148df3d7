/* Windows of several lengths slide over the input: short ones find a strong or wide carrier soon, and long
 * ones a weak or narrow one. What a window finds is measured again once more samples have come. */
#include "rx/dsp/acquire/acquisition.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "rx/dsp/acquire/hints.h"
#include "rx/dsp/acquire/preamble_probe.h"
#include "rx/dsp/acquire/refinement.h"
#include "rx/dsp/acquire/window_search.h"

enum {
    MAX_SAMPLES = 1 << 21,
    BLIND_WINDOW_SAMPLES = 1 << 17,
    WINDOW_SYMBOLS = 1 << 15, /* The shortest, when the rate is known. */
    WINDOW_GROWTH = 4,
    LEAST_WINDOW_SAMPLES = 1 << 13,
    EXTRA_SYMBOLS = 1 << 16, /* For the second measurement. */
    MAX_WINDOWS = 8,         /* Lengths of window. */
};

static const double LONGEST_WAIT_S = 0.25; /* Of samples, from one look to the next. */
static const double FULL_SEARCH_HZ = 12e6; /* The sample rate that one core can search without a break. */
static const double PATIENCE_S = 1;        /* Of samples, before the user is told. */
static const double LONGEST_FIRST_WINDOW_S = 1; /* In a longer one, Doppler may smear a slow carrier. */

struct acquisition {
    carrier_meter *meter;
    preamble_probe *probe; /* May be NULL. */
    size_t shortest_window, max_samples;
    unsigned n_fruitless[MAX_WINDOWS]; /* Looks in a row at something plain that showed no line. */

    double recalled_frequency;    /* NaN if there is none. */
    uint64_t start, looked_until; /* Samples. */
    bool has_found, has_complained;
    bool stays_home; /* The last carrier stood where it was asked for, so any other is a neighbour. */
    acquisition_result found;
    uint64_t found_from; /* The start of the window that showed it. */
};

acquisition *acquisition_create(const fft_bank *ffts, const waveform_options *options,
                                const acquisition_settings *settings)
{
    acquisition *search = calloc(1, sizeof *search);
    if (!search)
        return NULL;
    const double given = given_oversampling(options);
    search->recalled_frequency = NAN;
    search->shortest_window = given > 0
                                  ? MIN(power_of_two_from(WINDOW_SYMBOLS * given / M_SQRT2), MAX_SAMPLES)
                                  : BLIND_WINDOW_SAMPLES;
    search->max_samples =
        given > 0 ? MIN(2 * WINDOW_GROWTH * search->shortest_window, MAX_SAMPLES) : MAX_SAMPLES;
    while (!settings->may_hold_patterns && search->shortest_window / WINDOW_GROWTH >= LEAST_WINDOW_SAMPLES &&
           (double)search->shortest_window > LONGEST_FIRST_WINDOW_S * options->sample_rate_hz)
        search->shortest_window /= WINDOW_GROWTH;
    search->meter = carrier_meter_create(ffts, options, settings, search->max_samples);
    const bool probes = given > 1 && settings->preambles.find;
    search->probe = probes ? preamble_probe_create(ffts, options, &settings->preambles) : NULL;
    if (search->meter && (search->probe || !probes))
        return search;
    acquisition_destroy(search);
    return NULL;
}

void acquisition_destroy(acquisition *search)
{
    if (!search)
        return;
    preamble_probe_destroy(search->probe);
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

void acquisition_recall(acquisition *search, double frequency)
{
    search->stays_home &= lies_where_asked(search, frequency);
    search->recalled_frequency = frequency;
}

static sample_view view_between(const sample_span *span, uint64_t first, uint64_t end)
{
    return (sample_view){span->samples + (first - span->first_sample), end - first};
}

/* A carrier where it was asked for has the first second to itself. */
static bool may_look_afield(const acquisition *search, bool is_last)
{
    const double n_seen = (double)(search->found.end_sample - search->start);
    return !search->stays_home && !search->meter->options.has_neighbours &&
           (is_last || n_seen >= fmin(PATIENCE_S * search->meter->options.sample_rate_hz,
                                      (double)search->max_samples / 2));
}

/* Usually whenever half of it is new. A fast input that has long shown nothing gets fewer looks, lest it
 * overrun the search. */
static bool is_due(const acquisition *search, size_t window, uint64_t end)
{
    const uint64_t n_seen = end - search->start;
    const size_t sparseness = MIN(power_of_two_from(search->meter->options.sample_rate_hz / FULL_SEARCH_HZ),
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
        const window_plan plan = {search->recalled_frequency, may_look_afield(search, is_last), n_fruitless,
                                  search->probe, search->found_from};
        search->has_found =
            search_window(search->meter, view_between(span, search->found_from, end), &plan, &search->found);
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
    refine_finding(search->meter, view, &search->found);
    *finding = search->found;
    finding->n_samples_to_middle = (double)(search->found_from - first) + (double)view.n_samples / 2;
    finding->carrier.frequency -= finding->drift * finding->n_samples_to_middle;
    search->stays_home = finding->drift == 0 && lies_where_asked(search, search->found.carrier.frequency);
}

/* Asks for ever more at a time, since the caller prepares the whole span for each call. */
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

void acquisition_step(acquisition *search, const sample_span *span, tune_result *result,
                      acquisition_result *finding)
{
    *result = (tune_result){0};
    if (span->n_samples == 0) {
        search->start = search->looked_until = span->first_sample;
        search->has_found = false;
        if (search->probe)
            preamble_probe_restart(search->probe, span->first_sample);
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
        hint_at_cause(search->meter, (sample_view){span->samples, span->n_samples});
    }
    ask_for_more(search, span, result);
}
