/* Reads the packets of a pcap file, as tcpdump and this receiver write it. */
#pragma once

#include "rx/transmitter.h"

enum { CAPTURE_MAGIC_BYTES = 4, ETHERNET_HEADER_BYTES = 14 };

typedef enum {
    CAPTURED_MPDU,     /* Without its FCS. */
    CAPTURED_ETHERNET, /* From the destination's address on. */
    CAPTURED_IP,
} captured_kind;

typedef struct {
    captured_kind kind;
    const uint8_t *bytes; /* Valid until the next is read. NULL after the last. */
    size_t n_bytes;
} captured_packet;

typedef struct capture_reader capture_reader;

/* `magic` is the input's first bytes, which have been read. If they start no capture, *out is NULL. */
qcrx_status capture_reader_open(capture_reader **out, payload_reader input, const uint8_t *magic);
void capture_reader_close(capture_reader *reader); /* Accepts NULL. */
qcrx_status capture_reader_next(capture_reader *reader, captured_packet *packet);
