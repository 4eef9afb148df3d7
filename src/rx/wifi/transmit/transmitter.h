/* The Wi-Fi test transmitter. Its transmitter_options.own must point to a wifi_traffic. */
#pragma once

#include "options/options.h"
#include "rx/transmitter.h"
#include "rx/wifi/transmit/schedule.h"

typedef struct {
    wifi_range mpdu_bytes; /* With the FCS. */
    unsigned n_mpdus;      /* The most in a frame. */
    double gap_us;
} wifi_traffic;

extern const option_spec wifi_traffic_option_table[];
extern const transmitter wifi_transmitter;
