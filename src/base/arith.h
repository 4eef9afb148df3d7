/* Small arithmetic that every folder needs. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#include "base/host_device.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

HOST_DEVICE size_t divide_up(size_t value, size_t divisor)
{
    return (value + divisor - 1) / divisor;
}

HOST_DEVICE size_t round_up(size_t value, size_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

HOST_DEVICE size_t bytes_for_bits(size_t n_bits)
{
    return divide_up(n_bits, 8);
}

/* Packed bits are MSB first. */
HOST_DEVICE unsigned get_bit(const uint8_t *packed, size_t index)
{
    return packed[index / 8] >> (7 - index % 8) & 1;
}

HOST_DEVICE void xor_bit(uint8_t *packed, size_t index, unsigned bit)
{
    packed[index / 8] ^= (uint8_t)(bit << (7 - index % 8));
}
