/* Cyclic redundancy checks, MSB first, with no final inversion. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CRC32_BYTES = 4 };

uint8_t crc8_dvb(const uint8_t *bytes, size_t n_bytes);    /* Polynomial 0xD5, from 0. */
uint32_t crc32_mpeg(const uint8_t *bytes, size_t n_bytes); /* Polynomial 0x04C11DB7, from all ones. */
