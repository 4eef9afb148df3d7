/* A waveform's test transmitter: payload in, frames of symbols out. Pulses and noise are tx/channel.h's. */
#pragma once

#include "rx/waveform.h"

typedef struct {
    /* Fills `bytes`; *n_read is less than n_bytes only at the end of the payload. */
    qcrx_status (*read)(void *context, uint8_t *bytes, size_t n_bytes, size_t *n_read);
    void *context;
} payload_reader;

typedef enum { FRAMES_LONGEST, FRAMES_MEDIUM, FRAMES_SHORT } frame_size;

typedef struct {
    /* DVB-S2: MODCODs sent in turn, such as "qpsk-1/2" or "8psk-3/5:pilots,dummy,16apsk-3/4:short".
     * NULL means qpsk-1/2. */
    const char *modcods;
    frame_size frame_size; /* DVB-S2: these two are for the MODCODs that do not say. */
    bool pilots;

    uint64_t n_frames;    /* Stop after this many. 0: at the end of the payload, if it has one. */
    payload_reader input; /* With no `read`, the payload is numbered packets of noise from `seed`. */
    uint64_t seed;
    packet_writer sent; /* Optional: gets the packets that a receiver should give back. */
} transmitter_options;

typedef struct {
    size_t max_frame_symbols;
    bool offset_quadrature; /* OQPSK: Q is to be sent half a symbol late. */
} transmitter_layout;

typedef struct {
    double default_rolloff;
    /* Keeps no pointer into the option structs, but for the callbacks' contexts. */
    qcrx_status (*create)(void **state, const waveform_options *signal, const transmitter_options *options,
                          transmitter_layout *layout);
    void (*destroy)(void *state); /* Accepts NULL. */
    /* Writes the next frame at unit mean energy. *n_symbols is 0 once there are no more. */
    qcrx_status (*next_frame)(void *state, float complex *symbols, size_t *n_symbols);
} transmitter;
