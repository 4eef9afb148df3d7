/* From a PSDU to the bits that its symbols map: SERVICE, scrambling, and BCC or LDPC. */
#pragma once

#include "qcrx/status.h"
#include "rx/wifi/format/ppdu.h"

typedef struct wifi_coder wifi_coder;

qcrx_status wifi_coder_create(wifi_coder **out);
void wifi_coder_destroy(wifi_coder *coder); /* Accepts NULL. */

/* SERVICE's low seven bits are the scrambler's first, as they are sent. *mapped gets a byte of 0 or 1 for
 * each bit of each data symbol, and is valid until the next call. */
qcrx_status wifi_code_frame(wifi_coder *coder, const wifi_ppdu *ppdu, unsigned service, const uint8_t *psdu,
                            const uint8_t **mapped);

/* The bits that a SIG field's symbols map, each of the plan's n_data. It has at most 128 bits. */
void wifi_code_sig(const uint8_t *bytes, unsigned n_symbols, wifi_format format, wifi_width width,
                   uint8_t *mapped);
