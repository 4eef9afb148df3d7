/* From a frame of timed symbols to LLRs, for any constellation and any placing of known symbols:
 * fine frequency, phase, levels, noise and demapping. Each frame stands alone.
 *
 * Its TWIN functions are the same source on the host and on the card, so a whole team calls them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "qcrx/code.h"
#include "rx/dsp/carrier.h"
#include "rx/dsp/demod/constellation.h"

/* Symbols whose values the receiver knows, such as a sync word or pilots. Their mean energy is 1. */
typedef struct {
    size_t first, n_symbols;
    const complex_float *values; /* Before any scrambling. */
} known_run;

/* Bit b of data symbol s goes to llr[first_of_bit[b] + s * symbol_stride]. */
typedef struct {
    size_t first_of_bit[CONSTELLATION_MAX_BITS];
    size_t symbol_stride;
    /* In so many of the last data symbols, bit b has no LLR. Only for a stride of 1, and within one run. */
    uint8_t n_padding[CONSTELLATION_MAX_BITS];
} llr_order;

typedef struct {
    const complex_float *symbols; /* At any level. Every symbol that is not known is data. */
    size_t n_symbols;
    const known_run *known; /* In order; at least one, and the first starts at 0. */
    size_t n_known_runs;
    const uint8_t *quarter_turns; /* NULL, or symbol i was sent multiplied by j^quarter_turns[i]. */
    size_t n_scrambled;           /* How many symbols quarter_turns covers. */
    const constellation *constellation;
    carrier_estimate carrier;
    llr_order order;
    float needed_esn0;     /* About the least at which the frame decodes, as a ratio; 0 if unknown. */
    float given_noise;     /* 0, or N0 over Es. Far under 0 dB, the data's moments cannot measure it. */
    bool liquid_soft_bits; /* Use modemcf_demodulate_soft. Needs a constellation from liquid-dsp. */
    bool is_real;          /* The symbols have no Q, and so only half of the noise. */
} symbol_frame;

enum { DEMODULATOR_ATTEMPTS = 12 }; /* The most that a frame can have. */

typedef struct {
    float esn0_db;    /* NaN for silence. */
    double frequency; /* As carrier_estimate's, refined. */
} demodulator_result;

typedef struct demodulator demodulator; /* Work space: use from one thread at a time. */

demodulator *demodulator_create(size_t max_symbols); /* On one thread. NULL means out of memory. */
void demodulator_destroy(demodulator *self);         /* Accepts NULL. */

/* Writes n_bits LLRs for each data symbol. Attempt 0 always does, as cheaply as the frame allows. Each later
 * one is for when the one before did not decode, and returns false if it has nothing else to offer. */
TWIN bool demodulate(demodulator *self, const symbol_frame *frame, unsigned attempt, int8_t *llr,
                     demodulator_result *result);

/* The same on the host, for a frame whose LLRs are one codeword of `code`. Its parity checks then help later
 * attempts to follow a noisy carrier. Accepts NULL. */
bool demodulate_codeword(demodulator *self, const symbol_frame *frame, const qcrx_code *code,
                         unsigned attempt, int8_t *llr, demodulator_result *result);

/* Whether attempt 0's Es/N0 rules out later ones. demodulate would measure the frame again to say so. */
TWIN bool demodulator_is_hopeless(const symbol_frame *frame, float esn0_db);

/* Leaves the cells corrected as attempt 0 does, or on a noisy carrier as the next does. Only for the host. It
 * spoils `llr`. */
void demodulator_find_phase(demodulator *self, const symbol_frame *frame, int8_t *llr);

/* The same, but the phase is that of the known symbols, whatever the data's. False if the frame is silent. */
bool demodulator_follow_known(demodulator *self, const symbol_frame *frame);

/* The likeliest rms change of phase in one symbol, as a random walk. NaN if the frame cannot tell. Only for
 * the host. It leaves no corrected symbols to plot. */
float demodulator_measure_walk_deg(demodulator *self, const symbol_frame *frame);

/* The latest attempt's Es/N0 as its LLRs had it, which counts the distance to rings that have moved. Only for
 * the host. */
float demodulator_decided_esn0_db(const demodulator *self);

/* Evenly spaced data symbols of the latest frame, corrected and at unit mean energy. Returns how many.
 * One thread calls it. */
TWIN size_t demodulator_plot(const demodulator *self, complex_float *points, size_t capacity);

/* The order of a stream that is not interleaved. */
static inline llr_order llr_order_as_sent(unsigned bits_per_symbol)
{
    return (llr_order){.first_of_bit = {0, 1, 2, 3, 4, 5, 6, 7}, .symbol_stride = bits_per_symbol};
}
