/* A frame's data symbols after the FFT, and all that is estimated about them.
 *
 * A symbol is a row of slots: its data tones in the order mapped, then its pilots, then zeros up to a whole
 * number of vectors. Tone k of symbol m is modelled as
 *
 *     gain[m] exp(2 pi j (phase[m] + k (window[m] - clock_error time[m]) / n_fft)) channel[k] point + noise.
 *
 * Times and delays are in samples at the frame's own rate, and phases in cycles. */
#pragma once

#include "rx/wifi/demod/ofdm.h"

enum { SLOT_LANES = 16, MAX_SLOTS = 1008, MAX_PATHS = 2 /* STBC's. */ };

enum { LTF_NOISE_WEIGHT = 16 }; /* In `noise`, as so many pilots. The L-LTF shows noise, but no distortion. */

typedef struct {
    _Alignas(CACHE_LINE_BYTES) float re[MAX_SLOTS];
    float im[MAX_SLOTS];
} slot_row;

typedef struct {
    ofdm_transform transform;
    slot_row channel[MAX_PATHS];

    const wifi_ppdu *ppdu;
    const wifi_tone_plan *plan;
    const float complex *samples;
    int n_subchannels, n_symbols, n_paths;
    int n_data, n_used, n_slots;
    float tone[MAX_SLOTS];
    uint16_t bin[MAX_SLOTS];
    float *rows; /* For each symbol, n_slots real parts and then the imaginary ones. */

    float signal;         /* The mean power of a tone. */
    float noise;          /* The variance of a tone's error, that of the estimates included. */
    float ltf_noise;      /* The noise alone, from the L-LTF. */
    float ltf_floor;      /* The same without any narrow interference, but less exact. */
    float bearable_noise; /* At which the frame's mode only just decodes. */
    float least_noise;    /* Any less makes no difference to it. */
    float error_share;    /* The variance of the channel's estimate, against the noise's. */
    /* How much less to trust some tones and symbols, from 1 down. */
    float tone_trust[MAX_SLOTS], symbol_trust[WIFI_MAX_SYMBOLS];
    /* Its power shows that another frame has drowned it, or that the samples have ended. Nothing is estimated
     * from such a symbol, so that the MPDUs before it are not lost too. */
    bool is_spoilt[WIFI_MAX_SYMBOLS];

    int best_window;   /* Where an FFT should start, from the end of the guard interval, but for the clock. */
    float clock_error; /* How much later each sample comes than it should. */
    float time[WIFI_MAX_SYMBOLS]; /* Since the training field. */
    float window[WIFI_MAX_SYMBOLS], phase[WIFI_MAX_SYMBOLS], gain[WIFI_MAX_SYMBOLS];
} frame_symbols;

LANE_INLINE lane_complex row_get(const slot_row *row, int slot)
{
    return (lane_complex){row->re[slot], row->im[slot]};
}

LANE_INLINE void row_set(slot_row *row, int slot, lane_complex value)
{
    row->re[slot] = value.re;
    row->im[slot] = value.im;
}

/* Sets out the slots and the times, and forgets the frame before. */
void symbols_begin(frame_symbols *self, const wifi_ppdu *ppdu, const float complex *samples);

/* Fills the rows from `first` up to `end`, with windows that follow the clock as it is known now. Marks the
 * spoilt ones. */
void symbols_transform(frame_symbols *self, int first, int end);

/* A symbol's row as it was transformed. */
split_complex symbols_row(const frame_symbols *self, int symbol);

/* The same without its gain, phase and delay, so that only the channel and the noise are left. */
void symbols_align(const frame_symbols *self, int symbol, slot_row *aligned);

/* The power that the clock leaks into other tones, by moving each in proportion to its number. */
float symbols_clock_leakage(const frame_symbols *self);
