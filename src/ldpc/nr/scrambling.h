/* The Gold sequence of TS 38.211, 5.2.1, a word at a time and in any order. Bit i of word w is c(32 w + i).
 *
 * x1 is the same for everyone. x2 is linear in its start: if x^n is the sum of some powers x^b modulo x2's
 * polynomial, then x2(n + i) is the sum of the same x2(b + i). */
#pragma once

#include <stdint.h>

#include "base/host_device.h"

enum { NR_GOLD_DEGREE = 31 };

/* What leads to one word. */
typedef struct {
    uint32_t x1;
    uint32_t x2_powers;
} nr_gold_jump;

/* The first 64 bits of x2. */
HOST_DEVICE uint64_t nr_gold_head(uint32_t c_init)
{
    uint64_t x2 = c_init;
    for (unsigned n = 0; n + NR_GOLD_DEGREE < 64; n += 28)
        x2 |= ((x2 ^ x2 >> 1 ^ x2 >> 2 ^ x2 >> 3) >> n & 0xFFFFFFF) << (n + NR_GOLD_DEGREE);
    return x2;
}

HOST_DEVICE uint32_t nr_gold_word(nr_gold_jump jump, uint64_t head)
{
    uint32_t word = jump.x1;
    for (unsigned b = 0; b < NR_GOLD_DEGREE; b++)
        word ^= -(jump.x2_powers >> b & 1) & (uint32_t)(head >> b);
    return word;
}

#ifdef __cplusplus
extern "C" {
#endif

enum {
    NR_GOLD_WORDS = (1 << 16) + 1
}; /* For NR_MAX_SENT_BITS, and one more for a reader that looks ahead. */
const nr_gold_jump *nr_gold_jumps(void); /* By word. The first call works them out. */

#ifdef __cplusplus
}
#endif
