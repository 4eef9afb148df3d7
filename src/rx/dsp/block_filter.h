/* The parallel half of the front end: one block of samples to pages of filtered periods, and their timing
 * vectors.
 *
 * Period 0 lies a little before the down-converter's origin. A block gives the segments that begin within it,
 * so the results join without overlap. */
#pragma once

#include "rx/dsp/filter/down_converter.h"
#include "rx/dsp/timing/symbol_store.h"

typedef struct {
    waveform_block base;
    size_t n_periods;
    period_page *pages[BLOCK_MAX_PAGES];
    size_t n_pages; /* Those that are still the block's own. */

    /* Unless the samples are symbols. */
    sample_statistics statistics;
    float complex timing[MAX_SEGMENTS];
} filtered_block;

/* For a converter that is tuned. Blocks are short at low rates, for little delay. */
block_cut block_filter_cut(const down_converter *converter);

/* The most samples in a block and its overlaps. */
size_t block_filter_max_samples(const down_converter *converter);

/* The down-converter's output at a time in periods. */
double block_filter_output_at(const down_converter *converter, double periods);

/* Which of the down-converter's outputs fill a block's pages and their guards. */
typedef struct {
    int64_t first;
    size_t count;
} block_outputs;

/* Gives the block its periods, and the pages for them. The pool must have BLOCK_MAX_PAGES reserved for it. */
block_outputs block_filter_take_pages(const down_converter *converter, period_pool *pool,
                                      filtered_block *block);

typedef struct block_filter block_filter; /* One thread's work space. */

block_filter *block_filter_create(const down_converter *converter); /* NULL means out of memory. */
void block_filter_destroy(block_filter *filter);                    /* Accepts NULL. */

/* Takes the pages, and fills them. */
void block_filter_run(block_filter *filter, const down_converter *converter, period_pool *pool,
                      filtered_block *block);
