/* Gathers the good MPDUs of one frame from one guess at its bits after another. */
#pragma once

#include "rx/wifi/format/ppdu.h"

enum { WIFI_SERVICE_BYTES = WIFI_SERVICE_BITS / 8 };

/* Places count bytes from the start of SERVICE. */
typedef struct {
    uint32_t first, n_bytes;
} wifi_mpdu_place;

/* Start with the two pointers set, and the rest zero. */
typedef struct {
    uint8_t *clear;        /* SERVICE and the PSDU, descrambled. No later guess changes a good MPDU. */
    wifi_mpdu_place *good; /* In the order sent. */
    size_t n_good;
    size_t n_lost; /* By the latest guess: each delimiter whose FCS fails, and each stretch that has none. */
    unsigned seed; /* The scrambler's, if any MPDU is good. */
} wifi_harvest;

size_t wifi_max_mpdus(const wifi_ppdu *ppdu); /* The room that `good` needs. */

/* `scrambled` is SERVICE and the PSDU. */
void wifi_harvest_add(wifi_harvest *harvest, const wifi_ppdu *ppdu, const uint8_t *scrambled);
