/* The soft Viterbi decoder of Wi-Fi's convolutional code (BCC): K = 7, generators 133 and 171. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    VITERBI_BLOCK_BITS = 6, /* The code's memory. */
    VITERBI_STATES = 1 << VITERBI_BLOCK_BITS,
    VITERBI_KEPT_BLOCKS = 128,
};

/* Meant for the stack. It decodes any length, and its members are its own. */
typedef struct {
    _Alignas(64) int32_t scores[VITERBI_KEPT_BLOCKS][VITERBI_STATES]; /* After each block, in a ring. */
    size_t n_bits, n_written_blocks;
    uint8_t *bytes;
} viterbi;

/* The code starts in state 0. `bytes` will get the bits, LSB first, padded with zeros to a whole byte. */
void viterbi_start(viterbi *decoder, uint8_t *bytes);

/* Two LLRs a bit, of which a punctured one is 0. Every call but the last must bring whole blocks. */
void viterbi_add(viterbi *decoder, const int8_t *llr, size_t n_bits);

/* The last six bits were the zeros that end the code in state 0. */
void viterbi_finish(viterbi *decoder);
