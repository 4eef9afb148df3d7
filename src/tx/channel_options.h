/* All that lies between a transmitter's symbols and a receiver's samples. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tx/channel_steps.h"

/* Beyond the first two, zeros mean a perfect channel. */
typedef struct {
    double samples_per_symbol; /* From 1 + rolloff up, whole or not. Exactly 1: bare symbols, no pulses. */
    double rolloff;
    /* In place of each symbol come TRANSMITTER_OVERSAMPLING samples, as of OFDM, which need no pulses. Then
     * samples_per_symbol is anything from 1 up. */
    bool is_oversampled;
    bool offset_quadrature; /* Q is half a symbol late. */
    double delay_symbols;   /* From the first sample to the peak of the first symbol; not negative. */
    double sco_ppm;         /* Positive gives more samples a symbol than declared. */
    double cfo;             /* Cycles a symbol. */
    double phase_rad;       /* At the first sample. */
    double phase_noise_deg; /* A random walk: rms change a symbol. */
    bool has_noise;
    double esn0_db; /* After an ideal matched filter, for symbols of unit energy. Es excludes the tones. */
    double gain_db; /* At 0, symbols of unit energy give a signal of unit power. */
    uint64_t seed;
    channel_steps steps;   /* From channel_steps_parse. */
    double symbol_rate_hz; /* For steps in hertz or seconds. 0: the one that the steps name. */
} channel_options;
