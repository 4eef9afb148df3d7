/* The framed waveform's frame, as both ends see it. docs/framed.md is its definition.
 *
 *     sync word | data ... pilot | data ... pilot | data ...
 *     data    = randomiser XOR (codeword, fill, codeword, fill, ..., zeros to a whole symbol)
 *     message = packet, CRC-32, zeros to the code's length */
#pragma once

#include "rx/dsp/demod/demodulator.h"
#include "rx/framed/options.h"

enum { FRAMED_MAX_SYNC_SYMBOLS = 256, FRAMED_MAX_DATA_SYMBOLS = 1 << 17, FRAMED_PILOT_PERIOD = 255 };

typedef struct {
    qcrx_code *code;
    constellation constellation;
    bool offset_quadrature;
    bool is_randomised, has_long_randomiser, crc;

    size_t packet_bytes, n_codewords;
    size_t filled_codeword_bits; /* A codeword and its fill. */
    size_t n_sync_symbols, n_data_symbols, n_pilots, pilot_spacing, n_symbols;
    float complex sync[FRAMED_MAX_SYNC_SYMBOLS];
    /* A QPSK modulator that is handed a plain stream of bits may start a frame on a symbol's second bit. The
     * word then fills one symbol fewer, with these. */
    bool may_start_late, first_bit_is_on_q;
    float complex late_sync[FRAMED_MAX_SYNC_SYMBOLS];
    float complex pilots[FRAMED_PILOT_PERIOD]; /* They repeat. */
    uint8_t *flips;                            /* For each data bit, what the randomiser adds to it. */
} framed_format;

/* Close it even after a failure. */
qcrx_status framed_format_open(framed_format *format, const framed_options *options);
void framed_format_close(framed_format *format);

/* The symbols that the sync word fills. */
static inline known_run framed_sync_run(const framed_format *format, bool is_late)
{
    return (known_run){0, format->n_sync_symbols - is_late, is_late ? format->late_sync : format->sync};
}

/* Places count symbols from the start of the sync word. */
static inline size_t framed_data_place(const framed_format *format, size_t index)
{
    return format->n_sync_symbols + index + (format->pilot_spacing ? index / format->pilot_spacing : 0);
}

static inline size_t framed_pilot_place(const framed_format *format, size_t pilot)
{
    return framed_data_place(format, (pilot + 1) * format->pilot_spacing) - 1;
}

static inline const float complex *framed_pilot(const framed_format *format, size_t pilot)
{
    return &format->pilots[pilot % FRAMED_PILOT_PERIOD];
}
