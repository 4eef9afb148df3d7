/* The host's books of the HARQ buffers: which id has which pages, and which code blocks have passed. The
 * pages themselves are a back end's. The caller locks. */
#pragma once

#include <sys/queue.h>

#include "qcrx/nr.h"

/* Transmissions are combined only if all of this agrees. */
typedef struct {
    uint32_t tag, code, crc, n_code_blocks, n_block_bits, n_buffer_bits;
} harq_contents;

/* A buffer is *busy* from its slot's submit to its wait, and *idle* while it waits for a retransmission. */
typedef struct harq_buffer {
    uint64_t id;
    harq_contents contents;
    uint32_t n_pages, first_page;
    uint32_t n_rows; /* That reach all that was sent so far; 0 in a fresh buffer. */
    uint32_t n_transmissions;
    bool is_busy;
    LIST_ENTRY(harq_buffer) in_bucket; /* Or among the spare ones. */
    TAILQ_ENTRY(harq_buffer) among_idle;
} harq_buffer;

typedef struct {
    uint32_t next; /* Of its buffer, or of the free ones. */
    bool has_passed;
} harq_page;

LIST_HEAD(harq_list, harq_buffer);

typedef struct {
    harq_page *pages;
    uint32_t n_pages, n_free_pages, first_free_page;
    uint32_t n_buffers;
    uint64_t n_evictions;

    harq_buffer *buffers;
    struct harq_list *buckets, spare;
    unsigned bucket_bits;
    TAILQ_HEAD(, harq_buffer) idle; /* The one used longest ago first. */
} harq_table;

/* Free it even if this fails. `max_claims` is the most that may be claimed and not yet opened. */
qcrx_status harq_table_init(harq_table *table, uint32_t n_pages, uint32_t max_claims);
void harq_table_free(harq_table *table);

/* A slot first claims all its ids, which can be undone, and then opens them, which cannot fail. The pages of
 * all busy buffers must fit in the table. Claiming gives NULL if the id is busy already. */
harq_buffer *harq_claim(harq_table *table, uint64_t id);
void harq_unclaim(harq_table *table, harq_buffer *buffer);

/* Two passes over a slot: the first empties the buffers that are not to be combined with, so that their pages
 * can serve the second, which gives each empty buffer its pages. */
void harq_clear_unless_same(harq_table *table, harq_buffer *buffer, const harq_contents *contents,
                            bool is_new_data);
void harq_give_pages(harq_table *table, harq_buffer *buffer);

/* One of these ends a buffer's time in flight. */
void harq_keep(harq_table *table, harq_buffer *buffer);
void harq_drop(harq_table *table, harq_buffer *buffer);
