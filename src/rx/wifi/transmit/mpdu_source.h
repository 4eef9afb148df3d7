/* The MPDUs to send: a capture's packets, plain bytes cut into data frames, or numbered data frames of noise.
 */
#pragma once

#include "rx/transmitter.h"
#include "rx/wifi/transmit/schedule.h"

/* A QoS data frame's header, LLC/SNAP, a serial number and the FCS. */
enum { WIFI_MIN_MADE_MPDU_BYTES = 26 + 8 + 4 + 4 };

typedef struct {
    const uint8_t *bytes; /* With the FCS. NULL at the payload's end. */
    size_t n_bytes;
    uint64_t number; /* From 1. */
} wifi_source_mpdu;

typedef struct mpdu_source mpdu_source;

/* An MPDU that it makes has a random length in `n_bytes`, which starts at WIFI_MIN_MADE_MPDU_BYTES or above.
 */
qcrx_status mpdu_source_create(mpdu_source **out, const transmitter_options *options, wifi_range n_bytes);
void mpdu_source_destroy(mpdu_source *source); /* Accepts NULL. */

/* Gives the same MPDU until it is taken. Its bytes are valid until the next is asked for. */
qcrx_status mpdu_source_peek(mpdu_source *source, wifi_source_mpdu *mpdu);
void mpdu_source_take(mpdu_source *source);
