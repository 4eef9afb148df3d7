/* Runs of bits that start or end in the middle of a byte. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Bits are packed MSB first. Those of `out` that lie outside the copy stay as they are. */
void copy_bits(uint8_t *out, size_t to, const uint8_t *in, size_t from, size_t n_bits);

/* Zeros the rest of the last byte. */
static inline void clear_padding(uint8_t *packed, size_t n_bits)
{
    if (n_bits % 8)
        packed[n_bits / 8] &= (uint8_t)(0xFF00 >> n_bits % 8);
}
