/* The scrambler x(n) = x(n - 7) ^ x(n - 4), whose sequence also gives the pilots their polarity. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { WIFI_SCRAMBLER_PERIOD = 127 };

/* Scrambles or descrambles data bits, which are packed LSB first and start with SERVICE. The low seven bits
 * of `first_bits` are the sequence's first seven, and so those of the first byte received. No transmitter may
 * send seven zeros, which leave the bytes as they are. */
void wifi_scramble(uint8_t *bytes, size_t n_bytes, unsigned first_bits);

int wifi_pilot_polarity(unsigned symbol); /* +1 or -1. L-SIG is symbol 0. */
