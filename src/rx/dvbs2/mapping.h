/* From codeword bits to symbols: the interleaver and the constellations (clauses 5.3.3 and 5.4). */
#pragma once

#include "rx/dsp/demod/demodulator.h"
#include "rx/dvbs2/modcod.h"

void dvbs2_constellation(constellation *table, const dvbs2_mode *mode);

llr_order dvbs2_llr_order(const dvbs2_mode *mode); /* The interleaver. */

/* Interleaves and maps a packed codeword to mode->n_data_symbols symbols. */
void dvbs2_map(float complex *symbols, const dvbs2_mode *mode, const uint8_t *codeword);
