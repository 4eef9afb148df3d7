/* Takes out of a frame's samples what the receiving radio or a neighbour has added: tones, a DC offset, and
 * the mirror image that I/Q imbalance makes. */
#pragma once

#include "rx/dsp/equalise/tones.h"
#include "rx/wifi/demod/demodulator.h"

typedef struct {
    tone_canceller tones;
    float complex *samples;
} interference_canceller;

/* The bank must go up to TONE_FFT_SIZE. */
void interference_init(interference_canceller *self, const fft_bank *ffts, arena *memory, wifi_width widest);

/* Returns a cleaned copy of the samples, or NULL if nothing was found in them. */
const float complex *interference_cancel(interference_canceller *self, const wifi_demod_input *input,
                                         float gain);
