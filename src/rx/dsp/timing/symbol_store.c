#include "rx/dsp/timing/symbol_store.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/fft_bank.h"

enum { CACHE_LINE_PERIODS = CACHE_LINE_BYTES / sizeof(float complex), SECOND_LEVEL_CACHE = 2 };

struct symbol_store {
    const interpolator *table;
    uint64_t end_period, timed_periods, end_symbol;
    /* Pages are numbered as they come: the first held, the first not wholly timed, and one past the last. */
    size_t first, untimed, end;
    size_t ring_mask;
    timed_page ring[];
};

/* Another core wrote the samples, so fetching them would take longer than the arithmetic. */
static void prefetch_segment(const period_page *page, size_t segment)
{
    const sample_pairs samples = period_page_samples(page);
    for (size_t i = segment * SEGMENT_PERIODS; i < (segment + 1) * SEGMENT_PERIODS; i += CACHE_LINE_PERIODS) {
        __builtin_prefetch(samples.even + i, 0, SECOND_LEVEL_CACHE);
        __builtin_prefetch(samples.odd + i, 0, SECOND_LEVEL_CACHE);
    }
}

/* The timing moves too little within a segment to matter, so one set of taps serves all its symbols.
 * `from` and `to` count the page's own symbols. `next`, unless NULL, is the page that will be read next. */
static void interpolate_page(const interpolator *table, const timed_page *page, const period_page *next,
                             size_t from, size_t to, float complex *out)
{
    const sample_pairs samples = period_page_samples(page->page);
    for (size_t segment = 0, start = 0; start < to; segment++) {
        const size_t end = start + symbols_in_segment(page->offsets[segment]);
        if (next)
            prefetch_segment(next, segment);
        if (end > from) {
            const size_t first = MAX(start, from), n_symbols = MIN(end, to) - first;
            const double instant = instant_in_page(page, segment, first - start);
            period_page_fetch(page->page, segment, segment + 1);
            sample_each_period(table, samples, instant, n_symbols, out);
            if (page->turn_frequency != 0)
                turn_values(out, out, (long)n_symbols,
                            page->turn_frequency * ((double)page->first_period + instant),
                            page->turn_frequency);
            out += n_symbols;
        }
        start = end;
    }
}

/* symbols[0] is number `first`. Writes those before number `end` that lie in the page. */
static void read_page(const interpolator *table, const timed_page *page, const period_page *next,
                      uint64_t first, uint64_t end, float complex *symbols)
{
    const size_t from = MAX(first, page->first_symbol) - page->first_symbol;
    const size_t to = MIN(end - page->first_symbol, page->n_symbols);
    float complex *out = symbols + (page->first_symbol + from - first);
    if (table) {
        interpolate_page(table, page, next, from, to, out);
    } else {
        period_page_fetch(page->page, from / SEGMENT_PERIODS, divide_up(to, SEGMENT_PERIODS));
        memcpy(out, period_page_samples(page->page).even + from, (to - from) * sizeof *out);
    }
}

void frame_timing_interpolate(frame_timing *timing, float complex *symbols)
{
    const uint64_t end = timing->first_symbol + timing->n_symbols;
    for (size_t i = 0; i < timing->n_pages; i++) {
        const period_page *next = i + 1 < timing->n_pages ? timing->pages[i + 1].page : NULL;
        read_page(timing->table, &timing->pages[i], next, timing->first_symbol, end, symbols);
        period_page_release(timing->pages[i].page);
    }
    timing->n_pages = 0;
}

void frame_timing_release(frame_timing *timing)
{
    period_page *pages[FRAME_TIMING_MAX_PAGES];
    for (size_t i = 0; i < timing->n_pages; i++)
        pages[i] = timing->pages[i].page;
    period_pages_release(pages, timing->n_pages);
    timing->n_pages = 0;
}

symbol_store *symbol_store_create(const interpolator *table, size_t max_pages)
{
    const size_t ring_size = power_of_two_from((double)max_pages);
    symbol_store *store = calloc(1, sizeof *store + ring_size * sizeof(timed_page));
    if (store) {
        store->table = table;
        store->ring_mask = ring_size - 1;
    }
    return store;
}

void symbol_store_destroy(symbol_store *store)
{
    free(store);
}

static const timed_page *page_at(const symbol_store *store, size_t number)
{
    return &store->ring[number & store->ring_mask];
}

static timed_page *writable_page_at(symbol_store *store, size_t number)
{
    return &store->ring[number & store->ring_mask];
}

void symbol_store_restart(symbol_store *store)
{
    for (; store->first != store->end; store->first++)
        period_page_release(page_at(store, store->first)->page);
    store->untimed = store->end;
    store->end_period = store->timed_periods = store->end_symbol = 0;
}

void symbol_store_append(symbol_store *store, period_page *const *pages, size_t n_periods)
{
    for (size_t done = 0; done < n_periods; done += PAGE_PERIODS) {
        const size_t n_here = MIN(n_periods - done, PAGE_PERIODS);
        timed_page *page = writable_page_at(store, store->end++);
        *page = (timed_page){.page = *pages++,
                             .first_period = store->end_period,
                             .first_symbol = store->end_symbol,
                             .n_segments = (uint16_t)(n_here / SEGMENT_PERIODS)};
        store->end_period += n_here;
        if (!store->table) {
            page->n_symbols = (uint16_t)n_here;
            store->end_symbol = store->timed_periods = store->end_period;
            store->untimed = store->end;
        }
    }
}

void symbol_store_time(symbol_store *store, const symbol_offset *offsets, size_t n_segments)
{
    store->timed_periods += n_segments * SEGMENT_PERIODS;
    while (n_segments > 0) {
        timed_page *page = writable_page_at(store, store->untimed);
        const size_t n_here = MIN(n_segments, (size_t)(page->n_segments - page->n_timed));
        size_t n_symbols = 0;
        for (size_t i = 0; i < n_here; i++) {
            page->offsets[page->n_timed + i] = offsets[i];
            n_symbols += symbols_in_segment(offsets[i]);
        }
        page->first_symbol = store->end_symbol - page->n_symbols;
        page->n_symbols += n_symbols;
        page->n_timed += n_here;
        store->end_symbol += n_symbols;
        store->untimed += page->n_timed == page->n_segments;
        offsets += n_here;
        n_segments -= n_here;
    }
}

uint64_t symbol_store_end(const symbol_store *store)
{
    return store->end_symbol;
}

uint64_t symbol_store_timed_periods(const symbol_store *store)
{
    return store->timed_periods;
}

static uint64_t end_of(const timed_page *page)
{
    return page->first_symbol + page->n_symbols;
}

/* The number of the page that holds a symbol, by bisection. */
static size_t find_page(const symbol_store *store, uint64_t symbol)
{
    size_t first = store->first;
    for (size_t n_left = store->untimed - first; n_left > 0;) {
        const size_t half = n_left / 2;
        const bool lies_beyond = end_of(page_at(store, first + half)) <= symbol;
        first += lies_beyond ? half + 1 : 0;
        n_left = lies_beyond ? n_left - half - 1 : half;
    }
    return first;
}

void symbol_store_read(const symbol_store *store, uint64_t first, size_t n_symbols, float complex *symbols)
{
    const size_t end = find_page(store, first + n_symbols - 1) + 1;
    for (size_t number = find_page(store, first); number != end; number++)
        read_page(store->table, page_at(store, number), NULL, first, first + n_symbols, symbols);
}

void symbol_store_lend(const symbol_store *store, uint64_t first, size_t n_symbols, frame_timing *timing)
{
    timing->table = store->table;
    timing->first_symbol = first;
    timing->n_symbols = n_symbols;
    timing->n_pages = 0;
    const size_t end = find_page(store, first + n_symbols - 1) + 1;
    for (size_t number = find_page(store, first); number != end; number++) {
        timing->pages[timing->n_pages++] = *page_at(store, number);
        period_page_hold(page_at(store, number)->page);
    }
}

double symbol_store_instant(const symbol_store *store, uint64_t symbol)
{
    if (!store->table)
        return (double)symbol;
    const timed_page *page = page_at(store, find_page(store, symbol));
    size_t segment = 0, index = symbol - page->first_symbol;
    for (; index >= symbols_in_segment(page->offsets[segment]); segment++)
        index -= symbols_in_segment(page->offsets[segment]);
    return (double)page->first_period + instant_in_page(page, segment, index);
}

/* The number of the last timed page that starts by an instant, or else of the first page. */
static size_t find_page_at(const symbol_store *store, double instant)
{
    const double period = fmin(instant, (double)store->timed_periods - 1);
    size_t first = store->first;
    for (size_t n_pages = store->end - first; n_pages > 1;) {
        const size_t half = n_pages / 2;
        first += (double)page_at(store, first + half)->first_period <= period ? half : 0;
        n_pages -= half;
    }
    return first;
}

uint64_t symbol_store_symbol_at(const symbol_store *store, double instant)
{
    const timed_page *page = page_at(store, find_page_at(store, instant));
    double symbol = (double)page->first_symbol;
    if (store->table) {
        const double within = instant - (double)page->first_period;
        size_t segment = 0;
        for (; segment + 1 < page->n_timed && within >= (double)((segment + 1) * SEGMENT_PERIODS); segment++)
            symbol += (double)symbols_in_segment(page->offsets[segment]);
        symbol += within - instant_in_page(page, segment, 0);
    } else {
        symbol = instant;
    }
    const double least = (double)page_at(store, store->first)->first_symbol;
    return (uint64_t)fmax(fmin(rint(symbol), (double)store->end_symbol - 1), least);
}

/* A page with other offsets, whose first symbol has that number and lies at `instant`. */
static timed_page retimed(const timed_page *page, uint64_t symbol, double instant, double step)
{
    timed_page copy = *page;
    copy.first_symbol = symbol;
    copy.n_timed = page->n_segments;
    copy.n_symbols = 0;
    for (size_t segment = 0; segment < page->n_segments; segment++) {
        const double start = (double)(page->first_period + segment * SEGMENT_PERIODS);
        const double offset = instant - start + copy.n_symbols * step;
        copy.offsets[segment] = (symbol_offset)floor(offset * OFFSET_STEPS_PER_PERIOD);
        copy.n_symbols += symbols_in_segment(copy.offsets[segment]);
    }
    return copy;
}

static void sample_store(const void *source, double instant, size_t count, float complex *values)
{
    const symbol_store *store = source;
    memset(values, 0, count * sizeof *values);
    const double start = store->table ? instant : rint(instant), period = floor(start);
    const double first = fmax(period, (double)page_at(store, store->first)->first_period);
    const double end = fmin(period + (double)count, (double)store->timed_periods);
    if (store->first == store->end || first >= end)
        return;
    for (size_t number = find_page_at(store, first), last = find_page_at(store, end - 1); number <= last;
         number++) {
        timed_page page = *page_at(store, number);
        if (store->table) { /* Each period has a symbol, which takes its number. */
            page.first_symbol = page.first_period;
            page.n_symbols = page.n_segments * SEGMENT_PERIODS;
            for (size_t segment = 0; segment < page.n_segments; segment++)
                page.offsets[segment] = (symbol_offset)((start - period) * OFFSET_STEPS_PER_PERIOD);
        }
        read_page(store->table, &page, NULL, (uint64_t)first, (uint64_t)end,
                  values + (size_t)(first - period));
    }
}

symbol_sampler symbol_store_sampler(const symbol_store *store)
{
    return (symbol_sampler){sample_store, store, .holds_symbols = !store->table};
}

/* Numbers the symbols from the start of the frame's first page. */
static void lend_retimed(const symbol_store *store, double instant, double step, size_t n_symbols,
                         frame_timing *timing)
{
    size_t number = find_page_at(store, instant);
    const double start = (double)page_at(store, number)->first_period, distance = fmax(instant - start, 0);
    timing->table = store->table;
    timing->first_symbol = (uint64_t)(distance / step);
    timing->n_symbols = n_symbols;
    timing->n_pages = 0;
    const double origin = start + distance - (double)timing->first_symbol * step;
    for (uint64_t symbol = 0; symbol < timing->first_symbol + n_symbols && number != store->end; number++) {
        timed_page *page = &timing->pages[timing->n_pages++];
        *page = retimed(page_at(store, number), symbol, origin + (double)symbol * step, step);
        period_page_hold(page->page);
        symbol = end_of(page);
    }
}

void symbol_store_lend_along(const symbol_store *store, double instant, double step, size_t n_symbols,
                             frame_timing *timing)
{
    if (store->table)
        lend_retimed(store, instant, step, n_symbols, timing);
    else
        symbol_store_lend(store, (uint64_t)rint(instant), n_symbols, timing);
    for (const timed_page *page = timing->pages; page < timing->pages + timing->n_pages; page++)
        period_page_fetch(page->page, 0,
                          store->table ? page->n_segments : divide_up(page->n_symbols, SEGMENT_PERIODS));
}

void symbol_store_release(symbol_store *store, uint64_t first_needed)
{
    for (; store->first != store->untimed && end_of(page_at(store, store->first)) <= first_needed;
         store->first++)
        period_page_release(page_at(store, store->first)->page);
}

void symbol_store_turn(symbol_store *store, double frequency)
{
    for (size_t number = store->first; number != store->end; number++)
        writable_page_at(store, number)->turn_frequency += frequency;
}
