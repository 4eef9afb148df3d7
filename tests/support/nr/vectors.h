/* Known answers for 5G NR. A failure ends the test. */
#pragma once

#include "support/nr/blocks.h"

enum { N_NR_VECTORS = 44 };

/* A line of tests/nr/transport-blocks.tsv. Its last column names other people's encoders that gave the same
 * bits: OCUDU, srsRAN_4G, OpenAirInterface, py3gpp and Sionna. */
typedef struct {
    char name[32];
    uint32_t seed; /* Of the payload. Lines that share one are transmissions of one block. */
    qcrx_nr_format format;
    qcrx_nr_layout layout; /* Its graph, C, Z, F, Ncb, k0 and first E. */
    uint32_t n_last_sent_bits;
    bool decodes_alone;
    char sha256[65]; /* Of the G bits. */
    const uint8_t *payload;
} nr_vector;

const nr_vector *nr_read_vectors(void);

/* One of DPDK's ldpc_dec_*.data, under QCRX_REFERENCE. A CRC that it drops is put back. */
nr_test_block nr_read_dpdk_vector(const char *name);
