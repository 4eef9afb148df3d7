/* The LLRs of demap_exact, from only the points near each symbol. For large constellations, on the host. */
#pragma once

#include "rx/dsp/demod/demapper.h"

enum { PRUNED_LEAST_BITS = 7 }; /* Below it, sorting costs what it saves. */

void demap_pruned(int8_t *llr, const constellation *table, const noisy_symbols *symbols);
