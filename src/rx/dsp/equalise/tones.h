/* Finds tones among a frame's symbols, and subtracts them. Unlike a notch, that takes nothing from the
 * signal.
 *
 * A periodogram shows where they are. Each one's complex amplitude along the frame is then fitted with a
 * polynomial of the lowest order that explains it, so a tone may drift or waver by some 15 cycles a frame. */
#pragma once

#include "base/arena.h"
#include "rx/dsp/equalise/residuals.h"
#include "rx/dsp/fft_bank.h"

enum { MAX_TONES = 16, TONE_MAX_ORDER = 48, TONE_FFT_SIZE = 32768 };

typedef struct {
    double frequency; /* Cycles a symbol, from -0.5 to 0.5. */
    float power;
    lane_complex amplitude[TONE_MAX_ORDER + 1]; /* By the polynomial's order. */
} tone;

typedef struct {
    tone tones[MAX_TONES]; /* The strongest first, roughly. */
    size_t count;
    float least_colour; /* A peak's floor is at least this much of the whole spectrum's mean. At first 0. */

    /* Work space. */
    const fft_bank *ffts;
    float complex *padded, *spectrum;
    split_complex cells, envelope;
    float *polynomials[2];
} tone_canceller;

/* The bank must go up to TONE_FFT_SIZE. */
void tone_canceller_init(tone_canceller *self, const fft_bank *ffts, arena *memory, size_t max_symbols);

/* Forgets its tones, and cancels those that stand out of the symbols themselves. */
void tones_cancel_plain(tone_canceller *self, float complex *symbols, size_t n_symbols);

/* Cancels what is left of them, and those that stand out only of the noise. Spoils the residuals' values. */
void tones_cancel_faint(tone_canceller *self, float complex *symbols, size_t n_symbols, residuals *errors);
