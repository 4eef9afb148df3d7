#include "rx/wifi/format/interleaver.h"

#include <pthread.h>

#include "base/arith.h"

enum { N_MODULATIONS = 5, MAX_BCC_TONES = 234, MAX_BCC_BITS_PER_TONE = 8 };

/* HE at 20 MHz has as many data tones and columns as VHT at 80. */
static struct {
    unsigned n_data;
    uint16_t maps[N_MODULATIONS][MAX_BCC_TONES * MAX_BCC_BITS_PER_TONE]; /* By bits_per_tone / 2. */
} interleavers[1 + WIFI_N_WIDTHS];

/* A block interleaver puts neighbours on distant tones. A rotation within each axis of a point then gives
 * them more and less reliable bits in turn. */
static void make_map(const wifi_tone_plan *plan, unsigned bits_per_tone, uint16_t *map)
{
    const unsigned n_bits = plan->n_data * bits_per_tone, n_columns = plan->bcc_columns;
    const unsigned axis_bits = MAX(1, bits_per_tone / 2);
    for (unsigned k = 0; k < n_bits; k++) {
        const unsigned i = n_bits / n_columns * (k % n_columns) + k / n_columns;
        map[k] = (uint16_t)(i - i % axis_bits + (i + n_bits - n_columns * i / n_bits) % axis_bits);
    }
}

static void make_interleavers(void)
{
    for (unsigned i = 0; i < COUNT_OF(interleavers); i++) {
        const wifi_tone_plan *plan =
            i < WIFI_N_WIDTHS ? wifi_tones(WIFI_VHT, (wifi_width)i) : wifi_tones(WIFI_LEGACY, WIFI_20_MHZ);
        interleavers[i].n_data = plan->n_data;
        for (unsigned modulation = 0; modulation < N_MODULATIONS; modulation++)
            make_map(plan, MAX(1, 2 * modulation), interleavers[i].maps[modulation]);
    }
}

const uint16_t *wifi_interleaver(const wifi_tone_plan *plan, unsigned bits_per_tone)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_interleavers);
    for (size_t i = 0; i < COUNT_OF(interleavers); i++)
        if (interleavers[i].n_data == plan->n_data)
            return interleavers[i].maps[bits_per_tone / 2];
    return NULL;
}
