/* The transmitter's mode adaptation: a payload, cut into BBFRAMEs. */
#pragma once

#include "rx/dvbs2/options.h"
#include "rx/dvbs2/stream/transport.h"
#include "rx/transmitter.h"

/* Fill in the first group, and leave the rest zero. */
typedef struct {
    payload_reader input;
    packet_writer sent;
    uint64_t seed;
    dvbs2_options stream;
    double rolloff;
    bool constant_coding;

    uint64_t n_frames, n_packets;
    uint8_t unit[TS_PACKET_BYTES], crc;
    size_t n_unsent_bits; /* At the end of `unit`. */
} dvbs2_mode_adapter;

/* Fills a frame whose n_bytes is set, or sets that to 0 if the payload has ended. The last frame ends with
 * a whole packet. */
qcrx_status dvbs2_fill_bbframe(dvbs2_mode_adapter *adapter, dvbs2_bbframe *frame, bool is_last);
