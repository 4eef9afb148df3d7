#include "rx/dsp/pcap.h"

#include "base/bytes.h"

void pcap_write_file_header(const packet_writer *packets, pcap_link link, size_t max_bytes, pcap_ticks unit)
{
    uint8_t header[PCAP_FILE_HEADER_BYTES] = {[4] = 2, [6] = 4}; /* Version 2.4, after the magic number. */
    store_le(header, unit == PCAP_NANOSECONDS ? 0xA1B23C4D : 0xA1B2C3D4, 4);
    store_le(header + 16, max_bytes, 4);
    store_le(header + 20, link, 4);
    const waveform_packet packet = {.bytes = header, .n_bytes = sizeof header, .is_file_header = true};
    packets->write(packets->context, &packet);
}

void pcap_write_record(const packet_writer *packets, uint8_t *record, size_t n_bytes, size_t n_link_bytes,
                       uint64_t time, pcap_ticks unit)
{
    store_le(record, time / unit, 4);
    store_le(record + 4, time % unit, 4);
    store_le(record + PCAP_KEPT_LENGTH_AT, n_bytes, 4);
    store_le(record + PCAP_WIRE_LENGTH_AT, n_bytes, 4);
    const waveform_packet packet = {.bytes = record,
                                    .n_bytes = PCAP_RECORD_HEADER_BYTES + n_bytes,
                                    .payload_offset = (uint16_t)(PCAP_RECORD_HEADER_BYTES + n_link_bytes)};
    packets->write(packets->context, &packet);
}
