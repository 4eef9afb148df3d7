/* Cancels what an amplifier has mixed into each symbol from its neighbours.
 *
 * Soft decisions are shaped into pulses again, put through two nonlinear functions that together can follow a
 * saturating amplifier, and matched-filtered. The part of each result that a symbol makes by itself is taken
 * out, as the moved rings stand for that. What is left is fitted to the symbols' errors, and subtracted. */
#pragma once

#include "rx/dsp/demod/cells.h"
#include "rx/dsp/equalise/residuals.h"

enum {
    PULSE_REACH = 6, /* Symbols to each side. */
    N_OWN_TERMS = 3,
    N_MIXED_TERMS = 2,
};

typedef struct {
    float pulse[4 * PULSE_REACH + 1]; /* At two samples a symbol. */

    /* Work space, by symbol. */
    split_complex cleaned, errors, terms[N_OWN_TERMS + N_MIXED_TERMS];
    split_complex sent, samples[2], distorted[2]; /* These have PULSE_REACH more to each side. */
} intermodulation;

void intermodulation_init(intermodulation *self, arena *memory, size_t max_symbols);

/* Whether a symbol's magnitude depends on the angle between its two neighbours. Of all that an amplifier
 * mixes, that is the strongest part, and it shows even in PSK, which has no rings to move. */
bool intermodulation_shows(const float complex *symbols, size_t n_symbols, const residuals *errors);

/* `cells` are the frame as demodulated with the constellation that `arrived`; the frame has the one that was
 * sent. `symbols` are the frame's own, which it changes. */
void intermodulation_cancel(intermodulation *self, const symbol_frame *frame, const constellation *arrived,
                            const cell_frame *cells, float complex *symbols);
