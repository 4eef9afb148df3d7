/* DVB-S2's outer code (EN 302 307-1, clause 5.3.1): a shortened binary BCH code whose codeword is the LDPC
 * message. That is whole bytes, though a medium frame's parity is not. The first bit is the highest power. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BCH_MAX_ERRORS = 12, BCH_MAX_PARITY_BYTES = 24, BCH_UNCORRECTABLE = -1 };

typedef struct bch_code bch_code;

/* The code that goes with an LDPC code of this length. It lives as long as the program, and threads may
 * share it. */
const bch_code *bch_code_for(size_t n_ldpc_bits, int max_errors);

size_t bch_parity_bits(const bch_code *code);
int bch_max_errors(const bch_code *code);

/* `n_bytes` counts the parity, which both find at the codeword's end. */
void bch_encode(const bch_code *code, uint8_t *codeword, size_t n_bytes);
/* Returns how many bits it corrected, or BCH_UNCORRECTABLE with the codeword untouched. */
int bch_decode(const bch_code *code, uint8_t *codeword, size_t n_bytes);
