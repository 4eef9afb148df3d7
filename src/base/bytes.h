/* Integers of 1 to 8 bytes, at any alignment, in either byte order. */
#pragma once

#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t load_be(const uint8_t *bytes, size_t n_bytes)
{
    uint64_t value = 0;
    memcpy(&value, bytes, n_bytes);
    return be64toh(value) >> (64 - 8 * n_bytes);
}

static inline uint64_t load_le(const uint8_t *bytes, size_t n_bytes)
{
    uint64_t value = 0;
    memcpy(&value, bytes, n_bytes);
    return le64toh(value);
}

static inline void store_be(uint8_t *bytes, uint64_t value, size_t n_bytes)
{
    value = htobe64(value << (64 - 8 * n_bytes));
    memcpy(bytes, &value, n_bytes);
}

static inline void store_le(uint8_t *bytes, uint64_t value, size_t n_bytes)
{
    value = htole64(value);
    memcpy(bytes, &value, n_bytes);
}
