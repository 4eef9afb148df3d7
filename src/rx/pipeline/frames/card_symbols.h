/* Each frame's symbols on the card, where they stay unless the frame fails or is surveyed. */
#pragma once

#include "rx/card/card.h"
#include "rx/open_waveform.h"

typedef struct card_symbols card_symbols;

qcrx_status card_symbols_create(card_symbols **out, card *gpu, size_t n_frames);
void card_symbols_destroy(card_symbols *self); /* Accepts NULL. */

float complex *card_symbols_of(const card_symbols *self, size_t frame_index); /* On the card. */

/* Waits for a copy of them, and gives that to the waveform's take_symbols. Any thread may call it. */
qcrx_status card_symbols_fetch(card_symbols *self, size_t frame_index, size_t n_symbols,
                               const open_waveform *wave, waveform_frame *frame);
