/* A waveform's test transmitter: payload in, frames of symbols out. Pulses and noise are tx/channel.h's.
 *
 * An OFDM waveform has no pulses. To the channel, its symbol rate is its width in hertz, and it gives
 * TRANSMITTER_OVERSAMPLING samples in place of each symbol. */
#pragma once

#include "rx/waveform.h"

enum { TRANSMITTER_OVERSAMPLING = 4 };

typedef struct {
    /* Fills `bytes`; *n_read is less than n_bytes only at the end of the payload. */
    qcrx_status (*read)(void *context, uint8_t *bytes, size_t n_bytes, size_t *n_read);
    void *context;
} payload_reader;

typedef enum { FRAMES_LONGEST, FRAMES_MEDIUM, FRAMES_SHORT } frame_size;

typedef struct {
    /* Modes sent in turn, such as DVB-S2's "8psk-3/5:pilots,dummy,16apsk-3/4:short" or Wi-Fi's "vht80-9".
     * NULL means the waveform's default. */
    const char *modcods;
    frame_size frame_size; /* DVB-S2: these two are for the MODCODs that do not say. */
    bool pilots;
    const void *own; /* Wi-Fi: its wifi_traffic. */

    uint64_t n_frames;    /* Stop after this many. 0: at the end of the payload, if it has one. */
    payload_reader input; /* With no `read`, the payload is numbered packets of noise from `seed`. */
    uint64_t seed;
    packet_writer sent; /* Optional: gets the packets that a receiver should give back. */
    /* For their times: when the first frame starts, and how much the receiver's clock gains. */
    double start_s, sco_ppm;
} transmitter_options;

typedef struct {
    size_t max_frame_symbols;
    bool offset_quadrature; /* OQPSK: Q is to be sent half a symbol late. */
    size_t pause_symbols;   /* Silence that belongs after each frame. */
} transmitter_layout;

typedef struct {
    double default_rolloff;
    /* OFDM only: the width of the channel that these options ask for. */
    qcrx_status (*find_width)(const waveform_options *signal, const transmitter_options *options,
                              double *width_hz);
    /* Keeps no pointer into the option structs, but for the callbacks' contexts. */
    qcrx_status (*create)(void **state, const waveform_options *signal, const transmitter_options *options,
                          transmitter_layout *layout);
    void (*destroy)(void *state); /* Accepts NULL. */
    /* Writes the next frame at unit mean energy. *n_symbols is 0 once there are no more. */
    qcrx_status (*next_frame)(void *state, float complex *symbols, size_t *n_symbols);
} transmitter;
