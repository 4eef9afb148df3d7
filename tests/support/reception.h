/* Signals in memory, and what the public receiver makes of them. */
#pragma once

#include "qcrx/receiver.h"
#include "tx/signal_generator.h"

/* A list of options, as the two arguments that the API takes. */
#define OPTIONS(...)                                                                                         \
    (const qcrx_option[]){__VA_ARGS__}, sizeof((qcrx_option[]){__VA_ARGS__}) / sizeof(qcrx_option)

/* What every signal here needs, and what a framed one needs too. */
// clang-format off
#define RATE_OPTIONS {"sample-rate", "2M"}, {"symbol-rate", "1M"}
#define FRAMED_OPTIONS RATE_OPTIONS, {"waveform", "framed"}, {"code", "wifi-648-1/2"}, {"crc", "true"}
#define CPU_OPTIONS {"backend", "cpu"}, {"threads", "2"}
// clang-format on

enum {
    SIGNAL_SYMBOL_RATE_HZ = 1000000,
    SIGNAL_SAMPLES_PER_SYMBOL = 2,
    SIGNAL_LEAD_IN_SYMBOLS = 40,
    FRAMED_SIGNAL_FRAME_SYMBOLS = 64 + 648 / 2
};

#define PATIENCE_S 60.0 /* A timeout that no test expects to pass. */

/* Start from zeros. */
typedef struct {
    uint8_t *bytes; /* End to end. */
    size_t n_bytes;
    qcrx_packet *packets; /* Without their data. */
    size_t n_packets;
} packet_list;

void packet_list_add(packet_list *list, const qcrx_packet *packet);
void packet_list_free(packet_list *list);
void assert_same_bytes(const packet_list *found, const packet_list *expected);
void assert_same_packets(const packet_list *found, const packet_list *expected); /* But for the carrier. */

typedef struct {
    float complex *samples;
    size_t n_samples;
    packet_list sent;
} known_signal;

void run_transmitter(known_signal *signal, const signal_generator_options *sending); /* Fills the samples. */

/* At 1 Msymbol/s. It fills in the rates and the roll-off of sending.signal, from the channel's. */
known_signal generate_signal(signal_generator_options sending);

/* Well above the noise, for RATE_OPTIONS. `own` is the waveform's options. */
known_signal make_signal(const transmitter *sender, const void *own, transmitter_options payload);
known_signal make_framed_signal(size_t n_frames, uint64_t seed); /* For FRAMED_OPTIONS. */
known_signal make_dvbs2_signal(size_t n_frames, uint64_t seed);  /* Short QPSK frames. */
void signal_free(known_signal *signal);

/* Pushes `chunk_samples` at a time, and pulls in turn. */
void push_and_pull(qcrx_receiver *rx, const float complex *samples, size_t n_samples, size_t chunk_samples,
                   packet_list *received);
void pull_what_is_ready(qcrx_receiver *rx, packet_list *received);
void pull_to_the_end(qcrx_receiver *rx, packet_list *received);

/* Pushes all of a signal, flushes, and pulls to the end. */
packet_list receive_signal(qcrx_receiver *rx, const known_signal *signal, size_t chunk_samples);

qcrx_receiver_status status_of(qcrx_receiver *rx);
