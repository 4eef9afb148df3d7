/* A header's bits from its LLRs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* For L-SIG, HT-SIG, VHT-SIG-A and HE-SIG-A: one or two BPSK symbols of 48 or 52 data tones, as mapped, so
 * still interleaved. Bit i of the result is the one sent i-th. */
uint64_t wifi_decode_sig(const int8_t *llr, size_t n_symbols, size_t n_data_tones);
