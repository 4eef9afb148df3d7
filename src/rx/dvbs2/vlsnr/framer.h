/* The transmitter's VL-SNR frames. */
#pragma once

#include "qcrx/code.h"
#include "rx/dvbs2/vlsnr/format.h"

/* Shortens, punctures, spreads and maps a packed codeword of `code` to the mode's n_data_symbols. */
void vlsnr_map(float complex *data, const dvbs2_mode *mode, const qcrx_code *code, const uint8_t *codeword);

/* All that follows the PLHEADER, scrambled. A dummy frame reads no data. */
void vlsnr_make_body(float complex *body, const dvbs2_mode *mode, const float complex *data,
                     const dvbs2_pl_scrambler *scrambler);
