#include "ldpc/nr/scrambling.h"

#include <pthread.h>

#include "ldpc/nr/layout.h"

_Static_assert(32 * (NR_GOLD_WORDS - 1) >= NR_MAX_SENT_BITS, "every sent bit needs its word");

enum { SKIPPED_WORDS = 1600 / 32 };

static nr_gold_jump jumps[NR_GOLD_WORDS];

static uint32_t bit_after(uint32_t x1_state)
{
    return (x1_state ^ x1_state >> 3) & 1;
}

/* Each register moves 16 steps at a time, which its feedback is too short to overtake. */
static void fill_jumps(void)
{
    const uint32_t state_mask = (1u << NR_GOLD_DEGREE) - 1;
    uint32_t x1 = 1, powers = 1;
    for (unsigned half = 0; half < 2 * (SKIPPED_WORDS + NR_GOLD_WORDS); half++) {
        if (half % 2 == 0 && half / 2 >= SKIPPED_WORDS)
            jumps[half / 2 - SKIPPED_WORDS] = (nr_gold_jump){x1 | bit_after(x1) << NR_GOLD_DEGREE, powers};
        x1 = x1 >> 16 | ((x1 ^ x1 >> 3) & 0xFFFF) << (NR_GOLD_DEGREE - 16);
        const uint32_t over = powers >> (NR_GOLD_DEGREE - 16);
        powers = (powers << 16 & state_mask) ^ over ^ over << 1 ^ over << 2 ^ over << 3;
    }
}

const nr_gold_jump *nr_gold_jumps(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_jumps);
    return jumps;
}
