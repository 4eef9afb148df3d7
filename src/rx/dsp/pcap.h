/* The classic pcap file format, little-endian. */
#pragma once

#include "rx/waveform.h"

enum { PCAP_FILE_HEADER_BYTES = 24, PCAP_RECORD_HEADER_BYTES = 16 };
enum { PCAP_KEPT_LENGTH_AT = 8, PCAP_WIRE_LENGTH_AT = 12 }; /* In a record's header. */

typedef enum {
    PCAP_LINK_ETHERNET = 1,
    PCAP_LINK_RAW_IP = 101,
    PCAP_LINK_802_11 = 105,
    PCAP_LINK_RADIOTAP = 127
} pcap_link;
typedef enum { PCAP_MICROSECONDS = 1000000, PCAP_NANOSECONDS = 1000000000 } pcap_ticks; /* In a second. */

void pcap_write_file_header(const packet_writer *packets, pcap_link link, size_t max_bytes, pcap_ticks unit);

/* `record` has room for its own header. Then come n_bytes, of which the first n_link_bytes only describe the
 * packet. The time is since 1970. */
void pcap_write_record(const packet_writer *packets, uint8_t *record, size_t n_bytes, size_t n_link_bytes,
                       uint64_t time, pcap_ticks unit);
