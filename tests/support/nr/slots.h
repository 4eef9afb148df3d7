/* Test blocks through a transport-block decoder, on either back end. A failure ends the test. */
#pragma once

#include "support/nr/blocks.h"

typedef struct {
    qcrx_backend backend;
    /* For a card, those of support/device_memory.h; else NULL. */
    void *(*device_copy_of)(const void *host, size_t n_bytes);
    void (*device_read)(void *host, const void *device, size_t n_bytes);
} nr_backend_under_test;

extern nr_backend_under_test tested_nr; /* Set it before adding tests. */

/* On the tested back end, unless `ldpc` names one. It lasts until nr_tear_down. */
qcrx_nr_decoder *nr_make_decoder(qcrx_decoder_options ldpc, size_t max_code_blocks,
                                 size_t n_harq_code_blocks);
qcrx_nr_decoder *nr_default_decoder(void); /* With room for the largest block. */
qcrx_nr_decoder_status nr_status_of(qcrx_nr_decoder *decoder);
void nr_tear_down(void); /* A fixture's teardown, for decoders and blocks. */

typedef enum { NR_PAGEABLE, NR_PINNED, NR_ON_DEVICE } nr_place;

/* How a slot is handed over. */
typedef struct {
    qcrx_nr_llr_type llr_type;
    float llr_scale;
    uint32_t max_iterations;
    nr_place llr_place, output_place;
    unsigned n_gap_items; /* Unused values before each block's LLRs, and further bytes before its output. */
} nr_handover;

/* The blocks' LLRs lie in one buffer, and their outputs between guard bytes in another. */
typedef struct {
    qcrx_nr_slot slot;
    qcrx_nr_transport_block *transport_blocks; /* The slot's own, for a test to spoil. */
    qcrx_nr_code_block *code_blocks;

    qcrx_nr_decoder *decoder;
    nr_test_block *blocks;
    nr_handover handover;
    uint8_t *llr, *outputs;
    size_t output_bytes;
} nr_test_slot;

/* Transport blocks must come before code blocks. */
nr_test_slot nr_lay_out(qcrx_nr_decoder *decoder, nr_test_block *blocks, size_t n_blocks,
                        nr_handover handover);

/* Once the slot is done: gives the blocks their outputs and results, checks the guards, and frees the slot.
 */
void nr_collect(nr_test_slot *test);

/* Those two, around qcrx_nr_decoder_run. */
void nr_decode_as(qcrx_nr_decoder *decoder, nr_test_block *blocks, size_t n_blocks, nr_handover handover);
void nr_decode(qcrx_nr_decoder *decoder, nr_test_block *blocks, size_t n_blocks);

bool nr_is_right(const nr_test_block *block);
void assert_nr_good(const nr_test_block *block); /* It says so, and it is. */
void assert_nr_failed(const nr_test_block *block);
void assert_nr_same(const nr_test_block *a, const nr_test_block *b); /* In every bit and every count. */
