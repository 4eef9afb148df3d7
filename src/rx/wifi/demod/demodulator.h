/* From a frame's samples to the LLRs of its data symbols. */
#pragma once

#include "rx/waveform.h"
#include "rx/wifi/format/ppdu.h"

enum {
    WIFI_DEMOD_ATTEMPTS = 4,
    WIFI_DEMOD_MARGIN = 64, /* Samples at 20 MS/s that may be read after the frame's end. */
};

typedef struct {
    const wifi_ppdu *ppdu;        /* A legacy frame must be 20 MHz wide: of a duplicate, give one copy. */
    const float complex *samples; /* At the frame's own rate and any level, from the start of the L-STF. */
    double cfo_hz;                /* Still in the samples. Within about 20 kHz. */
    /* NULL, or for each coded bit +1 if it is known to be 0, -1 if 1, and otherwise 0. */
    const int8_t *known_signs;
    size_t n_known;
} wifi_demod_input;

/* What a frame keeps between its attempts. Attempt 0 sets it. */
typedef struct {
    size_t n_known;
    bool is_hopeless, is_weak; /* As it stands. The next attempt still looks for interference to cancel. */
    bool models_differ;
} wifi_demod_history;

typedef struct wifi_demodulator wifi_demodulator; /* Work space for one thread. */

wifi_demodulator *wifi_demodulator_create(wifi_width widest); /* NULL means out of memory. */
void wifi_demodulator_destroy(wifi_demodulator *self);        /* Accepts NULL. */

/* Returns n_symbols * coded_bits_per_symbol LLRs in the order mapped, which last until the next call, and
 * sets the frame's esn0_db, needed_esn0_db, cfo_hz and plot. Attempt 0 trusts only the training and the
 * pilots. Later ones also learn from the data.
 *
 * NULL means that there is nothing worth decoding. Attempt 1 is to follow even then, but no other. */
const int8_t *wifi_demodulate(wifi_demodulator *self, const wifi_demod_input *input, unsigned attempt,
                              wifi_demod_history *history, waveform_frame *frame);
