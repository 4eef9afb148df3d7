#include "rx/wifi/format/scrambler.h"

#include <pthread.h>

#include "base/arith.h"

enum { PERIOD = WIFI_SCRAMBLER_PERIOD, ALL_ONES = 0x7F };

/* Packed, the sequence has a period of 127 bytes, each of which starts in another state. */
static struct {
    uint8_t bits[PERIOD]; /* From after seven ones. */
    uint8_t bytes[2 * PERIOD];
    uint8_t byte_that_starts_with[ALL_ONES + 1];
} sequence;

static void make_sequence(void)
{
    unsigned history = ALL_ONES; /* The newest in bit 0. */
    for (unsigned n = 0; n < PERIOD; n++) {
        sequence.bits[n] = (history >> 6 ^ history >> 3) & 1;
        history = history << 1 | sequence.bits[n];
    }
    for (unsigned n = 0; n < 8 * sizeof sequence.bytes; n++)
        sequence.bytes[n / 8] |= (uint8_t)(sequence.bits[n % PERIOD] << n % 8);
    for (unsigned i = 0; i < PERIOD; i++)
        sequence.byte_that_starts_with[sequence.bytes[i] & ALL_ONES] = (uint8_t)i;
}

static void need_sequence(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_sequence);
}

void wifi_scramble(uint8_t *bytes, size_t n_bytes, unsigned first_bits)
{
    if ((first_bits & ALL_ONES) == 0)
        return;
    need_sequence();
    const uint8_t *period = sequence.bytes + sequence.byte_that_starts_with[first_bits & ALL_ONES];
    for (size_t first = 0; first < n_bytes; first += PERIOD) {
        const size_t n = MIN((size_t)PERIOD, n_bytes - first);
#pragma omp simd
        for (size_t i = 0; i < n; i++)
            bytes[first + i] ^= period[i];
    }
}

int wifi_pilot_polarity(unsigned symbol)
{
    need_sequence();
    return 1 - 2 * sequence.bits[symbol % PERIOD];
}
