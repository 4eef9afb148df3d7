/* Distinct noisy slots of one load, ready to submit. They are drawn and checked on the host. */
#pragma once

#include "measure/bench/resident_memory.h"
#include "measure/bench/slots/load.h"
#include "measure/link/tally.h"

/* How a caller hands slots over. */
typedef struct {
    qcrx_nr_llr_type llr_type;
    qcrx_memory memory; /* Of the LLRs and the payloads. Host memory is pinned. */
    qcrx_nr_harq_mode harq_mode;
    uint32_t device;
} slot_delivery;

typedef struct {
    const slot_part *part;
    size_t llr_offset, payload_offset; /* In bytes. */
} pooled_block;

typedef struct {
    qcrx_nr_decoder *decoder;
    slot_delivery delivery;
    size_t n_slots, n_blocks;
    size_t llr_bytes, payload_bytes;

    pooled_block *places; /* These three have an entry for each block. */
    qcrx_nr_transport_block *blocks;
    qcrx_nr_result *results;
    uint8_t *sent_payloads;
    void *llr, *payloads;        /* Pinned. */
    const resident_memory *card; /* NULL with host memory, and then so are these two. */
    void *card_llr, *card_payloads;
} slot_pool;

size_t slot_llr_bytes(qcrx_nr_llr_type type);

/* The decoder and the load must outlive the pool. Close it even if this fails. */
qcrx_status slot_pool_open(slot_pool *pool, qcrx_nr_decoder *decoder, const slot_load *load, size_t n_slots,
                           const slot_delivery *delivery);
void slot_pool_close(slot_pool *pool);

/* Each block at its part's Es/N0. Each `series` has other payloads and noise. */
qcrx_status slot_pool_draw(slot_pool *pool, uint32_t series);

/* One call's worth: the blocks of several slots together. */
qcrx_nr_slot slot_pool_slots(const slot_pool *pool, size_t first_slot, size_t n_slots);

/* Tallies every block, and wipes the output, so that the next count sees only what was decoded since. A block
 * is an error if it is wrong or is reported as failed. */
qcrx_status slot_pool_count(slot_pool *pool, error_tally *tally);
