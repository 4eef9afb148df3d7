/* The interleaver of BCC, which works on one symbol at a time. */
#pragma once

#include "rx/wifi/format/tones.h"

/* Coded bit k of a symbol is the map[k]-th that is mapped. The map has n_data * bits_per_tone entries, and is
 * made once. The plan must have BCC, and bits_per_tone be 8 at most. */
const uint16_t *wifi_interleaver(const wifi_tone_plan *plan, unsigned bits_per_tone);
