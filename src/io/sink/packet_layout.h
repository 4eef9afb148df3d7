/* How packets are put into an output's messages. */
#pragma once

#include "io/sink/byte_sink.h"

enum { PACKET_STREAM_BYTES = 64 << 10, MAX_QUEUED_PACKET_MESSAGES = 2000 };

typedef struct {
    size_t batch_bytes;  /* Packets share a message or a write up to this size; 0 sends each by itself. */
    size_t header_bytes; /* In front of them. */
} packet_layout;

/* byte_sink_parse, for an output of packets. */
qcrx_status packet_layout_parse(byte_sink *out, const sink_options *options);

/* For a sink that is open. */
packet_layout packet_layout_of(const byte_sink *out, bool joins_packets);

/* Writes the header at `message`, before packets of `n_bytes` in all. */
void packet_layout_write_header(const packet_layout *layout, uint8_t *message, size_t n_bytes);
