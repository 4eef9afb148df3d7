/* block_filter.h on the card. It enqueues the kernels for a group of blocks, whose pages then stay there. A
 * block's result does not depend on its group. One thread calls it all. */
#pragma once

#include "rx/card/card.h"
#include "rx/dsp/block_filter.h"
#include "rx/dsp/card/filter_kernels.h"

enum { CARD_GROUPS = 3 }; /* The most in flight at once. */

typedef struct {
    card *gpu;
    size_t group_blocks;  /* The most in a group: up to MAX_GROUP_BLOCKS. */
    size_t n_frame_pages; /* For frames that wait for the card. */
    size_t n_groups;      /* In flight at once. */
} card_plan;

/* A group of blocks on its way to the card. */
typedef struct {
    const block_group *blocks; /* Its slot is below CARD_GROUPS. */
    card_queue *queue;         /* Groups share work space, so each must follow the one before. */
    raw_ring ring;             /* Where kernels on that queue find the samples. */
} card_group;

typedef struct card_filter card_filter;

/* The pool is on the card, with BLOCK_MAX_PAGES reserved for each block. On failure, *out is NULL. */
qcrx_status card_filter_create(card_filter **out, const card_plan *plan, const down_converter *converter,
                               period_pool *pool);
void card_filter_destroy(card_filter *filter); /* Accepts NULL. */

const interpolator *card_filter_table(const card_filter *filter); /* The converter's, on the card. */

/* The most in a group, as the converter is tuned now. */
size_t card_filter_group_blocks(const card_filter *filter);

/* What kernels that look at the pages need. */
typedef struct {
    filter_job *job; /* On the card. */
    size_t n_pages;  /* Its n_pages times its n_blocks. */
} filled_pages;

/* Enqueues all but the report. The first and last `n_edge_periods` of each block are wanted, as what lies
 * across two blocks is seen by no kernel. BLOCK_MAX_PERIODS wants everything. */
filled_pages card_filter_begin(card_filter *filter, const card_group *group, size_t n_edge_periods);
void card_filter_end(card_filter *filter, const card_group *group);

/* Once the queue has done that: leaves the blocks as block_filter_run would. */
void card_filter_collect(card_filter *filter, const block_group *blocks);

/* Whether track may have to wait for frames to give their pages back, before it can keep a block's. */
bool card_filter_is_short_of_pages(const card_filter *filter);
