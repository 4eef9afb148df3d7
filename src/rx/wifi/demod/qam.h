/* Wi-Fi's BPSK and square QAM, from points to LLRs and back. Points have unit mean energy. */
#pragma once

#include "rx/wifi/demod/symbols.h"

enum { QAM_LLR_SLACK = 4 }; /* Bytes that may be written past the last LLR. */

/* Max-log LLRs of `count` points, each with its own ratio of signal to noise. Both arrays are read up to a
 * whole number of vectors. */
void qam_demap(unsigned bits_per_point, const slot_row *points, const float *snr, int count, int8_t *llr);

/* The mean and variance of each point, if its bits are independent. `known_signs` may be NULL; where it is
 * not 0 it overrules the LLR. */
void qam_expect(unsigned bits_per_point, const int8_t *llr, const int8_t *known_signs, int count,
                slot_row *mean, float *variance);
