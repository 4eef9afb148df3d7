/* A frame's way from LLRs to the MPDUs whose FCS holds, over as many attempts as it gets. */
#pragma once

#include "rx/wifi/bits/codewords.h"
#include "rx/wifi/bits/harvest.h"

typedef struct wifi_psdu wifi_psdu;

/* It lives in memory of the caller's, aligned for a pointer, and needs no release. */
size_t wifi_psdu_bytes(const wifi_ppdu *ppdu);
wifi_psdu *wifi_psdu_place(void *memory, const wifi_ppdu *ppdu);

/* For demap. Takes the LLRs of every data symbol in the order mapped: the tone mapper is undone, and the
 * interleaver is not. A BCC frame is decoded here and has no codewords. An LDPC frame gets its count of
 * codewords, and the code and LLRs of each that is not good yet.
 *
 * `ppdu` may differ from the last attempt's as wifi_ppdu_follow_lsig changes it. No codeword is good then. */
void wifi_psdu_load(wifi_psdu *psdu, const wifi_ppdu *ppdu, const int8_t *llr, waveform_frame *frame);

/* For check. Keeps the MPDUs whose FCS holds, marks the good codewords, and says whether nothing is lost.
 * False if nothing has been loaded. */
bool wifi_psdu_check(wifi_psdu *psdu, waveform_frame *frame);

/* After a check that failed: what is known of the coded bits, in the order and number of wifi_psdu_load's
 * LLRs. +1 is a 0 and -1 a 1, from a good codeword or a good MPDU; 0 is unknown. Returns how many are known.
 */
size_t wifi_psdu_known_bits(wifi_psdu *psdu, const wifi_codes *codes, const waveform_frame *frame,
                            int8_t *signs);

const wifi_harvest *wifi_psdu_harvest(const wifi_psdu *psdu);

/* Whether the last check found every codeword solved, and yet a wrong FCS. */
bool wifi_psdu_has_wrong_content(const wifi_psdu *psdu);
