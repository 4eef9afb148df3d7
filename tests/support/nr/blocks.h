/* Seeded 5G NR transport blocks, and their way through noise. A failure ends the test. */
#pragma once

#include "qcrx/nr.h"

/* Zeros, which like everything else here last until nr_free_blocks, a fixture's teardown. */
void *nr_test_memory(size_t n_bytes);
void nr_free_blocks(void);

/* One transmission, and what a decoder made of it. */
typedef struct {
    const char *name;
    qcrx_nr_format format;
    qcrx_nr_code_block code_block; /* If it has a base graph, it stands for the format. */
    uint32_t n_bits, n_llrs;
    const uint8_t *payload;
    float *llr; /* In whole units. */
    qcrx_nr_harq harq;

    uint8_t *decoded;
    qcrx_nr_result result;
    qcrx_nr_result *code_block_results;
} nr_test_block;

/* From MCS table 1, with 13 symbols of data. */
qcrx_nr_format nr_format_at(uint32_t mcs, uint32_t n_prbs);
qcrx_nr_layout nr_layout_of(const qcrx_nr_format *format);

/* A first transmission of any table, MCS and shape, perhaps scrambled, perhaps from a limited buffer. It has
 * enough redundancy to be decoded. */
qcrx_nr_format nr_random_format(uint64_t seed, uint32_t max_prbs);

uint8_t *nr_random_payload(uint32_t n_bits, uint64_t seed);
uint8_t *nr_encoded(const qcrx_nr_format *format, const uint8_t *payload);

/* These three give LLRs with no noise. */
nr_test_block nr_send(qcrx_nr_format format, const uint8_t *payload);
nr_test_block nr_send_random(qcrx_nr_format format, uint64_t seed);
nr_test_block nr_resend(const nr_test_block *first, uint32_t rv); /* To be combined, if that had HARQ. */

/* Sends the bits as BPSK, `margin_db` above the Shannon limit for the block's rate. The LLRs are then whole
 * steps within +-127, which every LLR type holds exactly. */
void nr_add_noise(nr_test_block *block, double margin_db, uint64_t seed);

/* Far enough from the waterfall that every decoder agrees. */
enum { NR_EASY_MARGIN_DB = 8, NR_HOPELESS_MARGIN_DB = -8 };

/* Code block `index` of an unscrambled block, as a stack that does its own segmentation would hand it over.
 * The two share their LLRs. */
nr_test_block nr_code_block_of(const nr_test_block *whole, uint32_t index);
void nr_erase_code_block(nr_test_block *whole, uint32_t index);
