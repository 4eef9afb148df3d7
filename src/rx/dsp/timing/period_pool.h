/* Pages of the matched filter's output. They pass from front through track to demap, and are never copied.
 *
 *     front   takes pages for its block, and fills them
 *     track   keeps the block's pages, and holds them once more for each frame that lies in them
 *     demap   reads its frame's pages, and releases them
 *
 * Every block has pages reserved, so front never waits. Only so many may be kept, so track waits when demap
 * is far behind. The page freed last is taken first, as it is likeliest to be in a cache.
 *
 * In a pool on the card, each page also has its rows there. The card fills those, and sends the host only
 * some segments. */
#pragma once

#include <stdbool.h>

#include "rx/card/card.h"
#include "rx/dsp/timing/band_edge.h"

enum {
    PAGE_SEGMENTS = 16,
    PAGE_PERIODS = PAGE_SEGMENTS * SEGMENT_PERIODS,
    /* A page repeats this much of its neighbours at each end, so a segment is read from one page alone. */
    PAGE_GUARD_PERIODS = BAND_EDGE_REACH_PERIODS,
    PAGE_MARGIN_PERIODS = 8, /* The guard, rounded up to a cache line. */
    PAGE_ROW_PERIODS = PAGE_PERIODS + 2 * PAGE_MARGIN_PERIODS,

    BLOCK_MAX_PERIODS = MAX_SEGMENTS * SEGMENT_PERIODS,
    BLOCK_MAX_PAGES = (MAX_SEGMENTS + PAGE_SEGMENTS - 1) / PAGE_SEGMENTS,
};

typedef uint32_t segment_set; /* A bit for each segment of a page. */

/* A page's memory is a row of even samples, and then one of odd. Period 0 follows the guard. */
LANE_INLINE sample_pairs pairs_in_rows(complex_float *rows)
{
    return (sample_pairs){rows + PAGE_MARGIN_PERIODS, rows + PAGE_ROW_PERIODS + PAGE_MARGIN_PERIODS};
}

typedef struct period_pool period_pool; /* Any thread may call it. */
typedef struct period_page period_page;

period_pool *period_pool_create(size_t max_kept_pages); /* NULL means out of memory. */
void period_pool_destroy(period_pool *pool);            /* Frees every page. Accepts NULL. */

/* Its pages are all made at once, `n_reserved` of them for blocks. On failure, *out is NULL. */
qcrx_status period_pool_create_on_card(period_pool **out, card *gpu, size_t max_kept_pages,
                                       size_t n_reserved);

bool period_pool_reserve(period_pool *pool, size_t n_pages); /* For one block. False if out of memory. */
size_t period_page_bytes(void);

/* A block takes no more than was reserved for it, and puts back those that track did not keep. */
void period_pool_take(period_pool *pool, period_page **pages, size_t n_pages);
void period_pool_put_back(period_pool *pool, period_page *const *pages, size_t n_pages);

/* The pages are the block's no longer, and the caller holds each once. Waits if too many are kept. */
void period_pool_keep(period_pool *pool, period_page *const *pages, size_t n_pages);
bool period_pool_can_keep(const period_pool *pool, size_t n_pages); /* Without waiting. */

/* For kept pages. The last release frees the page. */
void period_page_hold(period_page *page);
void period_page_release(period_page *page);
void period_pages_release(period_page *const *pages, size_t n_pages); /* Of one pool, under one lock. */

sample_pairs period_page_samples(const period_page *page); /* On the host. */
complex_float *period_page_rows(const period_page *page);

/* For a pool on the card, from track's thread. */
complex_float *period_page_card_rows(const period_page *page);
void period_page_set_on_host(period_page *page, segment_set segments); /* Those that the card has sent. */

/* Waits for a copy of the page, unless the segments from `first` up to `end` are on the host, as they always
 * are in other pools. If the card has failed, they are zeros. */
void period_page_fetch(period_page *page, size_t first, size_t end);
