/* The soft Viterbi decoder of Wi-Fi's convolutional code (BCC): K = 7, generators 133 and 171. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Two LLRs a bit, of which a punctured one is 0. The code starts in state 0, and the last six of the bits
 * are the zeros that end it there. Writes whole bytes, LSB first. Needs no memory but a little stack. */
void viterbi_decode(const int8_t *llr, size_t n_bits, uint8_t *bytes);
