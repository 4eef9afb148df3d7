/* How a frame's bits are shared among LDPC codewords, and how each is shortened, punctured or repeated. */
#pragma once

#include "rx/wifi/format/ppdu.h"

enum {
    WIFI_N_CODES = 3 * WIFI_N_RATES, /* 648, 1296 and 1944 bits. */
    WIFI_MAX_CODEWORD_BITS = 1944,
    WIFI_MAX_CODEWORDS = WIFI_MAX_CODED_BITS / WIFI_MAX_CODEWORD_BITS + 1,
};

typedef struct {
    unsigned code; /* Below WIFI_N_CODES. */
    unsigned codeword_bits, message_bits;
    size_t n_codewords;
    size_t n_shortened, n_punctured, n_repeated; /* In the whole frame. */
} wifi_ldpc_layout;

/* What is sent of a codeword is its first n_data bits, its first n_parity parity bits, and then n_repeated
 * more, which go round those again from the first. The rest of its message is zeros. */
typedef struct {
    size_t first_data_bit, first_coded_bit; /* In the frame. */
    unsigned n_data, n_parity, n_repeated;
} wifi_ldpc_word;

const char *wifi_code_name(unsigned code); /* As qcrx_code_open takes it. */

wifi_ldpc_layout wifi_ldpc_layout_of(const wifi_ppdu *ppdu);
wifi_ldpc_word wifi_ldpc_word_at(const wifi_ldpc_layout *layout, size_t index);

/* Whether n_coded_bits would puncture n_data_bits so much that the frame takes an extra symbol. */
bool wifi_ldpc_needs_extra(size_t n_data_bits, size_t n_coded_bits, wifi_code_rate rate);
