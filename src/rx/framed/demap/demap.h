/* The demap stage: a frame's samples -> timing -> symbols -> LLRs of its codewords. */
#pragma once

#include "rx/dsp/demod/demodulator.h"
#include "rx/dsp/fft_bank.h"
#include "rx/framed/frame.h"

enum { FRAMED_DEMAP_ATTEMPTS = 2 * (3 * DEMODULATOR_ATTEMPTS + 2 + CONSTELLATION_MAX_POINTS) };

typedef struct framed_demapper framed_demapper; /* Work space: use from one thread at a time. */

/* `word` and `ffts` must outlive it. On one thread. NULL means out of memory. */
framed_demapper *framed_demapper_create(const sync_word *word, const fft_bank *ffts, demapper_choice choice);
void framed_demapper_destroy(framed_demapper *self); /* Accepts NULL. */

/* As waveform.demap and waveform.survey. */
bool framed_demap(framed_demapper *self, framed_frame *frame, unsigned attempt);
void framed_survey(framed_demapper *self, framed_frame *frame);
