/* An LDPC frame's way to the decoder and back: codewords that are shortened, punctured or repeated. */
#pragma once

#include "rx/waveform.h"
#include "rx/wifi/format/ldpc_layout.h"

typedef struct {
    qcrx_code *of[WIFI_N_CODES];
} wifi_codes;

/* Also sets the layout's codes, n_codes and max_codewords. `codes` starts as zeros, must not move, and is to
 * be closed even after a failure. */
qcrx_status wifi_codes_open(wifi_codes *codes, const waveform_options *options, waveform_layout *layout);
void wifi_codes_close(wifi_codes *codes);

size_t wifi_count_codewords(const wifi_ppdu *ppdu); /* 0 for BCC. */

/* From the frame's LLRs to the code and the LLRs of each codeword that is not good. */
void wifi_fill_codewords(const wifi_ldpc_layout *layout, const int8_t *llr, waveform_codeword *codewords);

/* Whether its parity holds, and its shortened bits came out as zeros, but not all of its bits. */
bool wifi_codeword_is_solved(const wifi_ldpc_word *word, const waveform_codeword *codeword,
                             unsigned message_bits);

/* From every codeword's best guess to the frame's n_data_bits scrambled bits, LSB first. */
void wifi_join_messages(const wifi_ldpc_layout *layout, const waveform_codeword *codewords,
                        uint8_t *scrambled);

/* Sets the signs of the bits that the good codewords sent: +1 for a 0, and -1 for a 1. Returns how many. */
size_t wifi_mark_good_codewords(const wifi_codes *codes, const wifi_ldpc_layout *layout,
                                const waveform_codeword *codewords, int8_t *signs);
