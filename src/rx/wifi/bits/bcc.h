/* The convolutional code (BCC) as frames use it: punctured, and interleaved in each symbol. */
#pragma once

#include "rx/wifi/format/tones.h"

enum { WIFI_MAX_BCC_SYMBOL_BITS = 234 * 8 }; /* Coded: 256-QAM on the tones of VHT80 or HE20. */

/* Encodes bits that are packed LSB first, from state 0. `coded` gets two bytes for each, of 0 or 1. */
void wifi_bcc_encode(const uint8_t *bytes, size_t n_bits, uint8_t *coded);

/* The puncturing and the interleaver in one: the i-th bit that a symbol maps is number places[i] of the two
 * that each of its data bits gives. */
void wifi_bcc_places(const wifi_tone_plan *plan, unsigned bits_per_tone, wifi_code_rate rate,
                     uint16_t *places);

/* For L-SIG, HT-SIG, VHT-SIG-A and HE-SIG-A: one or two BPSK symbols of 48 or 52 data tones, as mapped, so
 * still interleaved. Bit i of the result is the one sent i-th. */
uint64_t wifi_decode_sig(const int8_t *llr, size_t n_symbols, size_t n_data_tones);

/* From the LLRs of every data symbol, as mapped, to the scrambled bits up to the tail's end, LSB first. */
void wifi_bcc_decode(const wifi_ppdu *ppdu, const int8_t *llr, uint8_t *scrambled);

/* Sets the signs of the coded bits that depend on these of the scrambled bytes alone. They are in the order
 * mapped: +1 for a 0, and -1 for a 1. Returns how many it set. */
size_t wifi_bcc_mark_known(const wifi_ppdu *ppdu, const uint8_t *scrambled, size_t first_byte, size_t n_bytes,
                           int8_t *signs);
