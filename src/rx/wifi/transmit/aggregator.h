/* From MPDUs to one frame's PSDU: a single MPDU, or an A-MPDU. */
#pragma once

#include "rx/wifi/transmit/mpdu_source.h"

enum { WIFI_MAX_SENT_MPDUS = 256 };

typedef struct {
    size_t n_mpdus;
    struct {
        size_t first, n_bytes;
    } mpdus[WIFI_MAX_SENT_MPDUS];
    size_t n_used_bytes; /* Before the padding that fills the frame. */
    uint8_t bytes[WIFI_MAX_PSDU_BYTES];
} wifi_sent_psdu;

/* The longest MPDU that a frame of this mode can hold. */
size_t wifi_most_mpdu_bytes(const wifi_ppdu *mode);

/* Takes as many MPDUs as the frame's mode holds, up to n_most, and sizes the frame for them. It takes none
 * only at the payload's end. */
qcrx_status wifi_aggregate(wifi_sent_psdu *psdu, wifi_ppdu *ppdu, mpdu_source *source, size_t n_most);
