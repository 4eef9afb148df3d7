/* MPDUs as the records of a pcap file, each after a radiotap header (radiotap.org) that describes its frame.
 */
#pragma once

#include "rx/dsp/pcap.h"
#include "rx/wifi/bits/mpdu.h"
#include "rx/wifi/format/ppdu.h"

enum {
    WIFI_MAX_RADIOTAP_BYTES = 48,
    WIFI_MAX_MPDU_BYTES = 0xFFFF, /* HT-SIG can announce so many. */
    WIFI_MAX_RECORD_BYTES = PCAP_RECORD_HEADER_BYTES + WIFI_MAX_RADIOTAP_BYTES + WIFI_MAX_MPDU_BYTES,
};

typedef struct {
    const wifi_ppdu *ppdu;
    uint64_t time_ns;    /* Of the frame's start, since 1970. */
    uint64_t elapsed_ns; /* The same, since the first sample. */
    double frequency_hz; /* Of the frame's centre; 0 if it is unknown. */
    bool has_levels;
    float signal_dbfs, noise_dbfs;
    uint32_t ampdu_number;    /* Shared by the MPDUs of an A-MPDU. */
    bool knows_last, is_last; /* Of its A-MPDU. */
} wifi_record_info;

void wifi_write_file_header(const packet_writer *packets);

/* The MPDU ends in its FCS. `room` holds WIFI_MAX_RECORD_BYTES. */
void wifi_write_record(const packet_writer *packets, const wifi_record_info *info, const uint8_t *mpdu,
                       size_t n_bytes, uint8_t *room);
