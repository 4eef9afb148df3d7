/* Cyclic redundancy checks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CRC32_BYTES = 4 };

/* MSB first, with no final inversion. */
uint8_t crc8_dvb(const uint8_t *bytes, size_t n_bytes);    /* Polynomial 0xD5, from 0. */
uint32_t crc32_mpeg(const uint8_t *bytes, size_t n_bytes); /* Polynomial 0x04C11DB7, from all ones. */

/* Ethernet's, Wi-Fi's and zlib's: the same polynomial LSB first, from all ones, and inverted. */
uint32_t crc32_ieee(const uint8_t *bytes, size_t n_bytes);
