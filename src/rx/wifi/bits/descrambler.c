/* The sequence repeats after 127 bits, and so after 127 bytes. Any seven bits fix all of it. */
#include "rx/wifi/bits/descrambler.h"

#include <pthread.h>

#include "base/arith.h"
#include "rx/wifi/format/scrambler.h"

enum { N_SEEDS = 128, PERIOD_BYTES = WIFI_SCRAMBLER_PERIOD };

static uint8_t keys[N_SEEDS][PERIOD_BYTES];
static pthread_once_t keys_once = PTHREAD_ONCE_INIT;

static void fill_keys(void)
{
    for (unsigned seed = 1; seed < N_SEEDS; seed++)
        wifi_scramble(keys[seed], PERIOD_BYTES, seed);
}

static const uint8_t *key_of(unsigned seed)
{
    pthread_once(&keys_once, fill_keys);
    return keys[seed % N_SEEDS];
}

void wifi_descramble(unsigned seed, const uint8_t *scrambled, size_t first, size_t end, uint8_t *clear)
{
    const uint8_t *key = key_of(seed);
    while (first < end) {
        const size_t phase = first % PERIOD_BYTES, n_bytes = MIN(end - first, PERIOD_BYTES - phase);
        for (size_t i = 0; i < n_bytes; i++)
            clear[first + i] = scrambled[first + i] ^ key[phase + i];
        first += n_bytes;
    }
}

unsigned wifi_seed_for(size_t index, uint8_t key_byte)
{
    return key_of(key_byte)[(PERIOD_BYTES - index % PERIOD_BYTES) % PERIOD_BYTES] % N_SEEDS;
}
