/* Keeps tones from misleading the track stage. They drown the headers that it reads, and in the roll-off
 * bands they pull the symbol timing away. It cancels them in copies, so frames get their symbols as they
 * came.
 *
 * It does nothing until acquisition, or a waveform that has lost its frames, shows tones that matter. */
#pragma once

#include "rx/dsp/acquire/acquisition.h"
#include "rx/dsp/block_filter.h"

enum { TONE_GUARD_SYMBOLS = 2048 }; /* Tones are measured over so many. */

typedef struct tone_guard tone_guard;

tone_guard *tone_guard_create(const fft_bank *ffts); /* NULL means out of memory. */
void tone_guard_destroy(tone_guard *guard);          /* Accepts NULL. */

void tone_guard_start(tone_guard *guard, const acquisition_result *finding);

/* Measures the block's timing vectors again if there are tones in its roll-off bands. */
void tone_guard_retime(tone_guard *guard, filtered_block *block);

/* As symbol_store_read, for up to TONE_GUARD_SYMBOLS. The store must hold all from `floor` on. While
 * `is_searching`, it looks for new tones now and then. */
void tone_guard_read(tone_guard *guard, const symbol_store *store, uint64_t floor, bool is_searching,
                     uint64_t first, size_t n_symbols, float complex *symbols);

/* As the store's sampler reads. */
void tone_guard_sample(tone_guard *guard, const symbol_store *store, double instant, size_t count,
                       float complex *values);
