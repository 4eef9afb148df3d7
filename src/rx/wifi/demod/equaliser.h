/* Divides a frame's symbols by its channel, undoes STBC, and demaps them.
 *
 * A block is one symbol, or with STBC a pair. */
#pragma once

#include "rx/wifi/demod/qam.h"

typedef struct {
    slot_row taps[MAX_PATHS];
    float tone_snr[MAX_SLOTS];
    /* Of the latest block. */
    slot_row aligned[MAX_PATHS], points[MAX_PATHS];
} block_equaliser;

/* For whenever the frame's channel, noise or trust has changed. */
void equaliser_prepare(block_equaliser *self, const frame_symbols *frame);

/* Writes the LLRs of the block that starts at `symbol`, and QAM_LLR_SLACK bytes more. */
void equaliser_demap(block_equaliser *self, const frame_symbols *frame, int symbol, int8_t *llr);
