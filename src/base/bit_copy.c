#include "base/bit_copy.h"

#include <string.h>

#include "base/arith.h"

void copy_bits(uint8_t *out, size_t to, const uint8_t *in, size_t from, size_t n_bits)
{
    const size_t n_leading = MIN((8 - to % 8) % 8, n_bits), n_bytes = (n_bits - n_leading) / 8;
    const uint8_t *source = in + (from + n_leading) / 8;
    uint8_t *target = out + (to + n_leading) / 8;
    const unsigned shift = (from + n_leading) % 8;
    if (shift == 0)
        memcpy(target, source, n_bytes);
    else
        for (size_t i = 0; i < n_bytes; i++)
            target[i] = (uint8_t)(source[i] << shift | source[i + 1] >> (8 - shift));
    for (size_t i = 0; i < n_bits - 8 * n_bytes; i++) {
        const size_t bit = i < n_leading ? i : i + 8 * n_bytes;
        xor_bit(out, to + bit, get_bit(out, to + bit) ^ get_bit(in, from + bit));
    }
}
