/* Soft decisions by liquid-dsp's own modem, on the host only. */
#pragma once

#include "rx/dsp/demod/demapper.h"

/* Replaces the LLRs of demap_exact by liquid-dsp's soft bits. Those know no noise level, so they all get
 * the one scale that best fits what they replace. False if out of memory. */
bool demap_liquid(int8_t *llr, const constellation *table, const noisy_symbols *symbols);
