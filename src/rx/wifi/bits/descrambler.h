/* Descrambles any stretch of a frame's data bytes, which start with SERVICE, and tells a seed from any byte.
 *
 * A *seed* is the scrambler's first seven bits. The standard forbids 0, which scrambles nothing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Reads and writes the bytes from `first` up to `end`. It also scrambles. */
void wifi_descramble(unsigned seed, const uint8_t *scrambled, size_t first, size_t end, uint8_t *clear);

/* The seed whose sequence has, in byte `index`, the low seven bits of `key_byte`. */
unsigned wifi_seed_for(size_t index, uint8_t key_byte);
