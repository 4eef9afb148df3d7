/* The symbol-rate estimator. It tests a guess at a carrier, and measures the carrier exactly, by the spectral
 * correlation of its two roll-off bands (Gardner, 1991).
 *
 * The upper band times the lower's conjugate holds a line at the symbol rate. Across the bands, the line's
 * strength is one arch of a cosine, as wide as the roll-off and centred on the carrier. Neither noise nor
 * other carriers add to it, and a tilted spectrum does not move it. Echoes ripple it (line_shape.h). */
#pragma once

#include "rx/dsp/acquire/carrier_edges.h"

enum { RATE_ESTIMATOR_MAX_SYMBOLS = 1 << 18 };

/* Frequency and rate are in cycles a sample. */
typedef struct {
    double frequency, symbol_rate, rolloff;
    double frequency_error; /* About five standard deviations, in symbol rates. */
    double snr;             /* Of the line. */
    double coherence;       /* Of the bands where they cross: 1 with no noise. */
    double power;           /* Of the cleaned samples, within the symbol rate. */
} carrier_fit;

typedef struct symbol_rate_estimator symbol_rate_estimator;

/* It picks among `rolloffs`, which must outlive it. NULL means out of memory. */
symbol_rate_estimator *symbol_rate_estimator_create(const fft_bank *ffts, spectrogram *spectra,
                                                    const double *rolloffs, size_t n_rolloffs);
void symbol_rate_estimator_destroy(symbol_rate_estimator *estimator); /* Accepts NULL. */

/* False if there is no such carrier. Reads no more than the last RATE_ESTIMATOR_MAX_SYMBOLS. */
bool estimate_symbol_rate(symbol_rate_estimator *estimator, const sample_correction *correction,
                          sample_view view, const carrier_guess *guess, carrier_fit *fit);

/* The same, for a `hump` in the spectrum that may be only a part of its carrier, since an echo can put a null
 * on either edge. It searches far round both edges, and takes about fifteen times as long. */
bool search_symbol_rate(symbol_rate_estimator *estimator, const sample_correction *correction,
                        sample_view view, const carrier_guess *hump, const carrier_limits *limits,
                        carrier_fit *fit);
