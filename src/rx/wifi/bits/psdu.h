/* A frame's way from LLRs to the MPDUs whose FCS holds, over as many attempts as it gets. */
#pragma once

#include "rx/waveform.h"
#include "rx/wifi/format/ppdu.h"

/* What the frames of a receiver share. It never changes once made. */
typedef struct wifi_coding wifi_coding;

/* Sets the layout's codes, n_codes and max_codewords. No frame may be wider than `max_width_mhz`. */
qcrx_status wifi_coding_create(wifi_coding **out, const waveform_options *options, unsigned max_width_mhz,
                               waveform_layout *layout);
void wifi_coding_destroy(wifi_coding *coding); /* Accepts NULL. */

/* One for each frame. Its memory grows with the longest frame that it has held. */
typedef struct wifi_psdu wifi_psdu;

wifi_psdu *wifi_psdu_create(const wifi_coding *coding); /* NULL means out of memory. */
void wifi_psdu_destroy(wifi_psdu *psdu);                /* Accepts NULL. */

/* Forgets the frame before. For track, or for demap's attempt 0. */
void wifi_psdu_reset(wifi_psdu *psdu);

/* For demap. Takes the LLRs of every data symbol in the order mapped: the tone mapper is undone, and the
 * interleaver is not. A BCC frame is decoded here and has no codewords. An LDPC frame gets its count of
 * codewords, and the code and LLRs of each that is not good yet; if `ppdu` has another count of symbols than
 * in the last attempt, none is good any more. False if there is nothing to check. */
bool wifi_psdu_load(wifi_psdu *psdu, const wifi_ppdu *ppdu, const int8_t *llr, waveform_frame *frame);

/* For check. Keeps the MPDUs whose FCS holds, marks the good codewords, and says whether nothing is lost. */
bool wifi_psdu_check(wifi_psdu *psdu, waveform_frame *frame);

/* After a check that failed: what is known of the coded bits, in the order and number of wifi_psdu_load's
 * LLRs. +1 is a 0 and -1 a 1, from a good codeword or a good MPDU; 0 is unknown. Returns how many are known. */
size_t wifi_psdu_known_bits(wifi_psdu *psdu, const waveform_frame *frame, int8_t *signs);
