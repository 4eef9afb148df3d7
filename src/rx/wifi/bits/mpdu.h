/* What marks an MPDU out in a PSDU: its frame check sequence (FCS), and in an A-MPDU its delimiter. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    WIFI_FCS_BYTES = 4,
    WIFI_MIN_MPDU_BYTES = WIFI_FCS_BYTES + 1, /* Four zeros would pass as the FCS of nothing. */
    WIFI_MAX_HT_AGGREGATED_BYTES = 0xFFF,
    WIFI_MAX_AGGREGATED_BYTES = 0x3FFF,
    WIFI_DELIMITER_BYTES = 4,        /* Each starts at a multiple of this. */
    WIFI_DELIMITER_SIGNATURE = 0x4E, /* Its last byte. */
};

uint32_t wifi_fcs(const uint8_t *bytes, size_t n_bytes); /* It follows them, little-endian. */
bool wifi_fcs_holds(const uint8_t *mpdu, size_t n_bytes);

typedef struct {
    size_t n_bytes; /* Of the MPDU that follows; 0 for padding. */
    bool is_eof;
} wifi_delimiter;

void wifi_write_delimiter(uint8_t *bytes, size_t n_mpdu_bytes, bool is_eof);

/* False if its signature or its CRC is wrong. HT reserves the length's top two bits. */
bool wifi_read_delimiter(const uint8_t *bytes, bool is_ht, wifi_delimiter *delimiter);
