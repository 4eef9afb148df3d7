#include "measure/packet_content.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "rx/dsp/pcap.h"
#include "rx/wifi/options.h"

enum { RADIOTAP_LENGTH_AT = PCAP_RECORD_HEADER_BYTES + 2, RADIOTAP_LENGTH_END = RADIOTAP_LENGTH_AT + 2 };

waveform_packet packet_content(const waveform *stages, const waveform_packet *packet)
{
    size_t n_skipped = 0;
    if (stages == &wifi_waveform)
        n_skipped = packet->is_file_header ? packet->n_bytes : packet->payload_offset;
    return (waveform_packet){.bytes = packet->bytes + n_skipped, .n_bytes = packet->n_bytes - n_skipped};
}

waveform_packet received_content(const waveform *stages, const qcrx_packet *packet)
{
    const waveform_packet whole = {.bytes = packet->data,
                                   .n_bytes = packet->n_bytes,
                                   .is_file_header = packet->is_file_header,
                                   .payload_offset = packet->payload_offset};
    return packet_content(stages, &whole);
}

static qcrx_status copy_mpdus(uint8_t *mpdus, size_t *n_mpdu_bytes, const uint8_t *file, size_t n_file_bytes)
{
    size_t at = PCAP_FILE_HEADER_BYTES;
    while (at + RADIOTAP_LENGTH_END <= n_file_bytes) {
        const size_t n_record =
            PCAP_RECORD_HEADER_BYTES + load_le(file + at + PCAP_KEPT_LENGTH_AT, sizeof(uint32_t));
        const size_t n_skipped =
            PCAP_RECORD_HEADER_BYTES + load_le(file + at + RADIOTAP_LENGTH_AT, sizeof(uint16_t));
        if (n_record > n_file_bytes - at || n_skipped > n_record)
            break;
        memcpy(mpdus + *n_mpdu_bytes, file + at + n_skipped, n_record - n_skipped);
        *n_mpdu_bytes += n_record - n_skipped;
        at += n_record;
    }
    if (at != n_file_bytes)
        return FAIL(QCRX_ERR_INPUT,
                    "the expected packets are not a whole radiotap pcap file, as rx writes it");
    return QCRX_OK;
}

qcrx_status join_mpdus(uint8_t **mpdus, size_t *n_mpdu_bytes, const uint8_t *file, size_t n_file_bytes)
{
    *n_mpdu_bytes = 0;
    *mpdus = malloc(n_file_bytes + 1);
    if (!*mpdus)
        return FAIL_OUT_OF_MEMORY();
    return n_file_bytes == 0 ? QCRX_OK : copy_mpdus(*mpdus, n_mpdu_bytes, file, n_file_bytes);
}
