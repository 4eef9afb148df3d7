/* Symbols that have not been made yet: pages of filtered samples, and the instants at which to
 * sample them. track interpolates only the few that it reads, and lends the rest to frames.
 * Symbols are numbered from 0, and periods count from the first page's start. */
#pragma once

#include <stdint.h>

#include "rx/dsp/symbol_sampler.h"
#include "rx/dsp/timing/period_pool.h"

/* Of any block but a run's last. So pages hold at least this many on average, however short the blocks. */
enum { BLOCK_MIN_SEGMENTS = 5 };

/* The most pages that so many symbols in a row lie in. A segment may hold one symbol less than its periods.
 */
#define PAGES_FOR_SYMBOLS(n_symbols) ((n_symbols) / (BLOCK_MIN_SEGMENTS * (SEGMENT_PERIODS - 1)) + 3)

typedef struct {
    period_page *page;
    uint64_t first_period, first_symbol;
    double turn_frequency;                   /* 0 unless the mixer has moved since the page was filled. */
    uint16_t n_segments, n_timed, n_symbols; /* The symbols are those of the segments timed so far. */
    symbol_offset offsets[PAGE_SEGMENTS];
} timed_page;

/* When a segment's symbol number `index` is due, in periods from the page's start. */
LANE_INLINE double instant_in_page(const timed_page *page, size_t segment, size_t index)
{
    return (double)(segment * SEGMENT_PERIODS + index) +
           (double)page->offsets[segment] / OFFSET_STEPS_PER_PERIOD;
}

enum {
    FRAME_TIMING_MAX_SYMBOLS = 33 * 1024,
    FRAME_TIMING_MAX_PAGES = PAGES_FOR_SYMBOLS(FRAME_TIMING_MAX_SYMBOLS),
};

/* A frame's place and timing: all that it takes to make its symbols, on any thread. */
typedef struct {
    const interpolator *table; /* NULL if the pages hold symbols already. */
    uint64_t first_symbol;
    size_t n_symbols, n_pages;
    timed_page pages[FRAME_TIMING_MAX_PAGES];
} frame_timing;

/* Writes the frame's symbols, and releases its pages. */
void frame_timing_interpolate(frame_timing *timing, complex_float *symbols);

/* Only releases them. Call one of the two for each symbol_store_lend. */
void frame_timing_release(frame_timing *timing);

typedef struct symbol_store symbol_store; /* Use from one thread at a time. */

/* With no `table`, a page's even samples are its symbols. NULL means out of memory. */
symbol_store *symbol_store_create(const interpolator *table, size_t max_pages);
void symbol_store_destroy(symbol_store *store); /* Accepts NULL. */

void symbol_store_restart(symbol_store *store); /* Releases every page, and counts from 0 again. */

/* Takes over the caller's hold on the pages, which are full but for the last. If they hold samples,
 * `n_periods` is a whole number of segments. */
void symbol_store_append(symbol_store *store, period_page *const *pages, size_t n_periods);

/* Gives the next segments their offsets, and with that their symbols. */
void symbol_store_time(symbol_store *store, const symbol_offset *offsets, size_t n_segments);

uint64_t symbol_store_end(const symbol_store *store);           /* One past the last symbol that is timed. */
uint64_t symbol_store_timed_periods(const symbol_store *store); /* The periods that those symbols cover. */

/* These three are for symbols that are timed and not released. The first fetches what is still on the card.
 */
void symbol_store_read(const symbol_store *store, uint64_t first, size_t n_symbols, complex_float *symbols);
void symbol_store_lend(const symbol_store *store, uint64_t first, size_t n_symbols, frame_timing *timing);
double symbol_store_instant(const symbol_store *store, uint64_t symbol); /* In periods. */

/* The symbol nearest to an instant, among those that are timed and not released. There must be one. */
uint64_t symbol_store_symbol_at(const symbol_store *store, double instant);

/* The rest pay no heed to the offsets, for signals that are too weak to show a symbol clock. They see the
 * same periods as those above. */
symbol_sampler symbol_store_sampler(const symbol_store *store);

/* A frame whose symbols lie `step` periods apart, and at least a period inside what the store has timed. Its
 * pages are fetched, so that the host can interpolate it. */
void symbol_store_lend_along(const symbol_store *store, double instant, double step, size_t n_symbols,
                             frame_timing *timing);

/* Symbols before number `first_needed` may be forgotten. */
void symbol_store_release(symbol_store *store, uint64_t first_needed);

/* Turns all that it holds by `frequency` cycles for each period from period 0. */
void symbol_store_turn(symbol_store *store, double frequency);
