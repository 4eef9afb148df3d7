/* Transport-stream packets out of data fields (EN 302 307-1, clause 5.1 and annex D). In a field they lie
 * end to end, cut wherever the frame ends, each as a *unit*:
 *
 *     CRC-8 of the rest of the unit before   187 bytes   ISSY (0, 2 or 3 bytes)   deleted nulls (0 or 1) */
#pragma once

#include "rx/dvbs2/stream/bbframe.h"
#include "rx/dvbs2/stream/splice_guard.h"
#include "rx/waveform.h"

enum { TS_PACKET_BYTES = 188, TS_SYNC_BYTE = 0x47, TS_ERROR_INDICATOR = 0x80, TS_MAX_UNIT_BYTES = 192 };

/* Start from zeros. */
typedef struct {
    bbheader format; /* Of the latest frame. */
    uint8_t unit[TS_MAX_UNIT_BYTES];
    size_t n_held;                /* Bytes of a unit that a later frame is to finish. */
    uint8_t odd_byte, n_odd_bits; /* What the latest field held of a byte that it did not finish. */
    bool after_loss; /* A frame was lost since the unit began, though perhaps of another stream. */
    bool is_spliced; /* Frames may have gone missing since then, though none failed. */
    splice_guard guard;

    uint64_t n_packets_passed; /* Written unflagged, and no deleted nulls. */
    bool ends_with_own_crc;    /* The latest flagged packet did. */
} transport_reader;

/* Whether the header describes a transport stream of whole bytes, cut between them or in their middle. */
bool transport_accepts(const bbheader *header);

/* For an accepted header and its frame. */
void transport_read(transport_reader *reader, const bbheader *header, const dvbs2_bbframe *frame,
                    const packet_writer *packets, deframe_counters *counters);
void transport_lose(transport_reader *reader, frame_loss loss, const packet_writer *packets,
                    deframe_counters *counters);
