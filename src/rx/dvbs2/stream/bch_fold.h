/* Shortens a polynomial over GF(2) without changing its remainder, by carry-less multiplication. */
#pragma once

#include "rx/dvbs2/stream/bch.h"

enum { BCH_REGISTER_WORDS = BCH_MAX_PARITY_BYTES / 8, BCH_FOLDED_BYTES = BCH_MAX_PARITY_BYTES + 8 };

/* A polynomial below the generator's degree, its highest power in the top bit of word 0. */
typedef struct {
    uint64_t word[BCH_REGISTER_WORDS];
} bch_register;

/* Sums the message's words of 8 bytes, the last times powers[0], the one before times powers[1], and so on.
 * Needs cpu_has_clmul. */
void bch_fold_avx2(const bch_register *powers, const uint8_t *message, size_t n_words,
                   uint8_t folded[BCH_FOLDED_BYTES]);
