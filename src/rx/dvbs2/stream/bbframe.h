/* The baseband frame (EN 302 307-1, clauses 5.1.6 and 5.2): a header, a data field, and padding.
 *
 *     MATYPE (2 bytes)   UPL (2)   DFL (2)   SYNC (1)   SYNCD (2)   CRC-8 (1)      big-endian
 *
 * In DVB-S2X's high-efficiency GSE the CRC-8 is XORed with 1, and UPL and SYNC hold an ISSY or nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BBHEADER_BYTES = 10,
    BBFRAME_MAX_BYTES = 7274, /* Rate 9/10, normal frame. */
    BBHEADER_NO_PACKET_START = 0xFFFF,
};

/* Descrambled, header included. */
typedef struct {
    unsigned modcod; /* That it came in; 0 if unknown. */
    size_t n_bytes;
    unsigned n_spare_bits; /* Zeros that fill the last byte, and are not sent. */
    uint8_t bytes[BBFRAME_MAX_BYTES];
} dvbs2_bbframe;

static inline void bbframe_set_size(dvbs2_bbframe *frame, size_t n_bits)
{
    frame->n_bytes = (n_bits + 7) / 8;
    frame->n_spare_bits = 8 * frame->n_bytes - n_bits;
}

typedef enum {
    BB_GENERIC_PACKETS = 0,
    BB_GENERIC_CONTINUOUS = 1,
    BB_GSE_HIGH_EFFICIENCY = 2, /* DVB-S2X. */
    BB_TRANSPORT_STREAM = 3,
} bb_stream_kind;

typedef struct {
    bb_stream_kind kind;
    bool single_stream;
    bool constant_coding;
    bool has_issy;      /* A clock reference follows each packet. */
    bool nulls_deleted; /* A count of deleted null packets follows that. In a generic stream: GSE-Lite. */
    uint8_t rolloff_code;
    uint8_t isi;          /* Meaningless in a single stream. */
    uint16_t packet_bits; /* UPL */
    uint16_t data_bits;   /* DFL */
    uint8_t sync_byte;
    uint16_t first_packet_bit; /* SYNCD, or BBHEADER_NO_PACKET_START. */
} bbheader;

/* False if the CRC is wrong, or the header and its data field do not fit in `n_bytes`. */
bool bbheader_parse(bbheader *header, const uint8_t *frame, size_t n_bytes);
const char *bbheader_flaw(const uint8_t *frame); /* For people: why a whole header did not parse. */
void bbheader_write(const bbheader *header, uint8_t *frame);

/* Its own inverse. At most BBFRAME_MAX_BYTES; `out` may be `in`. */
void bbframe_scramble(uint8_t *out, const uint8_t *in, size_t n_bytes);
