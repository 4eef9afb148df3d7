/* For a frame far too weak for its dense constellation, in which every point weighs on every symbol. Only for
 * the host. */
#pragma once

#include "rx/dsp/demod/demapper.h"

/* Whether that is far faster than demap_exact. */
bool coarse_demapping_pays(const constellation *table, size_t n_symbols);

/* As demap_exact, but each symbol that is not erased takes the LLRs of the nearest node of a lattice, at one
 * `precision`. That adds noise at -27 dB. */
void demap_coarsely(int8_t *llr, const constellation *table, const noisy_symbols *symbols, float precision);
