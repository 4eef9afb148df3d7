/* IP packets out of data fields that carry Generic Stream Encapsulation (ETSI TS 102 606-1), as pcap.
 * Each GSE packet is a PDU or a fragment of one:
 *
 *     start (1 bit)   end (1)   label type (2)   length of what follows (12)
 *     fragment ID (1 byte)                 unless start and end
 *     total length (2)                     if start but not end
 *     protocol (2)   label (6, 3 or 0)     if start
 *     data
 *     CRC-32 (4), from total length on     if end but not start
 *
 * A generic continuous stream has whole packets in each field. High-efficiency mode cuts them wherever a
 * field ends, and SYNCD points to the first that starts in the next. */
#pragma once

#include "rx/dvbs2/stream/bbframe.h"
#include "rx/waveform.h"

typedef struct gse_reader gse_reader;

gse_reader *gse_reader_create(void); /* NULL means out of memory. */
void gse_reader_destroy(gse_reader *reader);

bool gse_accepts(const bbheader *header);

void gse_write_pcap_header(const packet_writer *packets);

/* For an accepted header and its data field. Writes one pcap record for each IP packet that ends there, or
 * says why there is none. */
reception_fault gse_read(gse_reader *reader, const bbheader *header, const uint8_t *field,
                         const packet_writer *packets, deframe_counters *counters);

/* Frames have failed, or after a break any number may be missing. */
void gse_lose(gse_reader *reader, bool is_break, deframe_counters *counters);

/* Why the PDUs since the latest IP packet were dropped. */
void gse_explain_drops(const gse_reader *reader, char *text, size_t capacity);
