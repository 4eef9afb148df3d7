/* A linear equaliser at one tap a symbol, found blindly from one frame, and so with nothing to learn first.
 *
 * The channel is held as its cepstrum, the Fourier series of its log response, in which an echo or a tilt is
 * a few terms, and equalising is a subtraction. Each term may follow a parabola along the frame.
 *
 *     repeat until it settles:
 *         filter the symbols by exp(-cepstrum), a block at a time
 *         if the known symbols have moved to another place, move them back
 *         correlate their residuals with their neighbours
 *         take a Newton step on each term, as in maximum-likelihood blind deconvolution
 *         shrink the terms that noise could explain
 *     reshape that filter to the least mean square error, and filter once more
 *     if the known symbols have come out worse, leave the symbols as they were
 *
 * One tap a symbol is enough because the symbol clock puts the two roll-off bands in phase. */
#pragma once

#include "base/arena.h"
#include "rx/dsp/equalise/residuals.h"
#include "rx/dsp/fft_bank.h"

enum {
    EQUALISER_BINS = FFT_INVERSE_SIZE,
    EQUALISER_REACH = 128, /* Symbols to each side. */
    EQUALISER_BLOCK_SYMBOLS = EQUALISER_BINS - 2 * EQUALISER_REACH,
    EQUALISER_TIME_ORDERS = 3,
};

/* By lag, from 1; lag -k has the conjugates, and in the phase their negatives. */
typedef struct {
    float complex gain[EQUALISER_REACH + 1], phase[EQUALISER_REACH + 1];
} cepstrum;

typedef struct {
    cepstrum channel[EQUALISER_TIME_ORDERS];
    int delay; /* In whole symbols, which no cepstrum can hold. */
    size_t n_symbols, n_blocks, hop;
    int n_orders, n_orders_in_use; /* The second is 0 while the channel is flat. */
    float input_noise;             /* Once it has converged; relative to the equalised signal. */
    struct {
        float signal, noise, slope;
    } output; /* As its residuals were then, with the noise and the slope at unit signal. */

    /* Work space. */
    const fft_bank *ffts;
    float *weights[EQUALISER_TIME_ORDERS];        /* By block. */
    float complex *spectra, *filtered;            /* A row for each block. */
    float complex *log_responses, *cross_spectra; /* A row for each order. */
    float complex *response, *block, *bins;
} equaliser;

void equaliser_init(equaliser *self, const fft_bank *ffts, arena *memory, size_t max_symbols);

/* Takes the symbols, whose residuals have been measured, and makes the first step. Returns about what share
 * of their noise is the channel's doing. */
float equaliser_begin(equaliser *self, const float complex *symbols, size_t n_symbols,
                      const residuals *errors);

/* If that is worth it: makes the other steps, replaces the symbols, and measures their residuals again. */
void equaliser_finish(equaliser *self, float complex *symbols, const symbol_frame *frame,
                      const ring_set *rings, residuals *errors);

/* After either: the channel in the frame's middle, at a frequency in cycles a symbol. The gain has no scale.
 */
typedef struct {
    float gain, group_delay_symbols, phase_rad;
} channel_point;

channel_point equaliser_channel_at(const equaliser *self, double frequency);
