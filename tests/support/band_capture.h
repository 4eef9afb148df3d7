/* Several carriers in one capture, and what a band's receiver makes of them. */
#pragma once

#include "support/reception.h"

#define CAPTURE_RATE_HZ 1e6
// clang-format off
#define CAPTURE_OPTIONS {"sample-rate", "1M"}
#define NO_MORE_CARRIERS {.symbol_rate_hz = 0}
// clang-format on

enum { MAX_CAPTURED_CARRIERS = 8 };

typedef struct {
    double offset_hz, symbol_rate_hz, esn0_db;
    size_t n_frames; /* Short ones of 16APSK 2/3 unless `modcods` says otherwise: 4,140 symbols. */
    double start_s;
    const char *modcods;
    bool is_framed; /* As FRAMED_OPTIONS has it. */
    double drift_hz_per_s;
} captured_carrier;

typedef struct {
    float complex *samples;
    size_t n_samples;
    packet_list sent[MAX_CAPTURED_CARRIERS];
} band_capture;

/* The list ends with NO_MORE_CARRIERS. The noise has a power of 1. */
band_capture capture_band(const captured_carrier *carriers, double seconds, uint64_t seed);
void band_capture_free(band_capture *capture);

/* Pushes all of it, flushes, and pulls to the end. */
packet_list receive_capture(qcrx_receiver *rx, const band_capture *capture, size_t chunk_samples);

packet_list packets_of_carrier(const packet_list *all, uint32_t carrier);
void assert_carrier_gave(const packet_list *all, uint32_t carrier, const packet_list *sent);

qcrx_receiver_status carrier_status_of(qcrx_receiver *rx, size_t index);
