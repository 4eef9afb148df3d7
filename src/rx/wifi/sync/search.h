/* Finds the frames that start in a block, and reads their headers.
 *
 * It knows nothing of earlier blocks, and so searches inside frames too. That finds a strong frame that
 * starts during a weak one, and a false header hides nothing. */
#pragma once

#include "rx/wifi/format/sig.h"
#include "rx/wifi/sync/tuner.h"

/* At 20 MS/s. Two blocks may time a frame a little apart, so both report those this near their border. */
enum { WIFI_BORDER_SAMPLES = 16 };

typedef struct {
    wifi_kind kind;
    wifi_ppdu ppdu;
    double start;               /* At 20 MS/s, from the start of the input. */
    subchannel_set subchannels; /* Those that it covers or leaks into. */
    double offset_hz;           /* Of its part of the channel. */
    double cfo_hz;              /* Of its carrier, above that. */
    float power;                /* Of a sample, after the level's gain. */
    bool is_doubtful;           /* A weak preamble, and a header that noise could give. */
    input_level level;
} wifi_header;

typedef struct wifi_search wifi_search; /* Work space for one thread. */

wifi_search *wifi_search_create(const wifi_channel *channel, const fft_bank *ffts); /* NULL: out of memory. */
void wifi_search_destroy(wifi_search *self);                                        /* Accepts NULL. */

size_t wifi_max_headers(const wifi_channel *channel); /* In a block. */

/* Returns how many it found, in no order. A run's first block may hold a frame whose L-STF began earlier.
 * If too little of that is left, its header is a bad one that ends where the run begins. 802.11b gives a
 * header for each probe that hits it. */
size_t wifi_search_block(wifi_search *self, const subchannel_block *block, bool begins_run,
                         wifi_header *headers);
