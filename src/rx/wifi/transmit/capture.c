#include "rx/wifi/transmit/capture.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "base/error.h"
#include "rx/dsp/pcap.h"
#include "rx/wifi/bits/mpdu.h"

enum { LINK_TYPE_AT = 20, MAX_RECORD_BYTES = 1 << 18 };
enum { RADIOTAP_HEADER_BYTES = 8, TSFT_BYTES = 8, FLAG_HAS_FCS = 0x10, FLAG_PADDED = 0x20 };

static const uint32_t MICROSECOND_MAGIC = 0xA1B2C3D4, NANOSECOND_MAGIC = 0xA1B23C4D,
                      PCAPNG_MAGIC = 0x0A0D0D0A;
static const uint32_t HAS_TSFT = 1, HAS_FLAGS = 2, HAS_MORE_BITMAPS = 1u << 31;

struct capture_reader {
    payload_reader input;
    bool is_big_endian;
    unsigned link_type;
    uint64_t n_records;
    uint8_t record[MAX_RECORD_BYTES];
};

static bool is_pcap_magic(uint64_t magic)
{
    return magic == MICROSECOND_MAGIC || magic == NANOSECOND_MAGIC;
}

static uint32_t word_at(const capture_reader *reader, size_t at)
{
    return (uint32_t)(reader->is_big_endian ? load_be : load_le)(reader->record + at, sizeof(uint32_t));
}

static qcrx_status read_file_header(capture_reader *reader)
{
    const size_t n_rest = PCAP_FILE_HEADER_BYTES - CAPTURE_MAGIC_BYTES;
    size_t n_read;
    TRY(reader->input.read(reader->input.context, reader->record + CAPTURE_MAGIC_BYTES, n_rest, &n_read));
    if (n_read < n_rest)
        return FAIL(QCRX_ERR_INPUT, "the input is a pcap file that ends within its header");
    const unsigned type = reader->link_type = word_at(reader, LINK_TYPE_AT) & 0xFFFF;
    if (type != PCAP_LINK_ETHERNET && type != PCAP_LINK_RAW_IP && type != PCAP_LINK_802_11 &&
        type != PCAP_LINK_RADIOTAP)
        return FAIL(
            QCRX_ERR_INPUT,
            "the input is a pcap file of link type %u; it must hold radiotap, 802.11, Ethernet or raw IP",
            type);
    return QCRX_OK;
}

qcrx_status capture_reader_open(capture_reader **out, payload_reader input, const uint8_t *magic)
{
    *out = NULL;
    if (load_le(magic, CAPTURE_MAGIC_BYTES) == PCAPNG_MAGIC)
        return FAIL(QCRX_ERR_INPUT, "the input is a pcapng file; convert it with editcap -F pcap");
    const bool is_big_endian = is_pcap_magic(load_be(magic, CAPTURE_MAGIC_BYTES));
    if (!is_big_endian && !is_pcap_magic(load_le(magic, CAPTURE_MAGIC_BYTES)))
        return QCRX_OK;
    capture_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return FAIL_OUT_OF_MEMORY();
    reader->input = input;
    reader->is_big_endian = is_big_endian;
    const qcrx_status status = read_file_header(reader);
    if (status == QCRX_OK)
        *out = reader;
    else
        free(reader);
    return status;
}

void capture_reader_close(capture_reader *reader)
{
    free(reader);
}

static qcrx_status refuse_packet(const capture_reader *reader, const char *reason)
{
    return FAIL(QCRX_ERR_INPUT, "packet %" PRIu64 " of the input %s", reader->n_records, reason);
}

/* 0 if the header has no such field. */
static unsigned radiotap_flags(const uint8_t *header, size_t n_bytes)
{
    const uint64_t present = load_le(header + 4, sizeof(uint32_t));
    size_t at = RADIOTAP_HEADER_BYTES;
    while (at + sizeof(uint32_t) <= n_bytes && load_le(header + at - 4, sizeof(uint32_t)) & HAS_MORE_BITMAPS)
        at += sizeof(uint32_t);
    if (present & HAS_TSFT)
        at = round_up(at, TSFT_BYTES) + TSFT_BYTES;
    return present & HAS_FLAGS && at < n_bytes ? header[at] : 0;
}

static qcrx_status strip_radiotap(const capture_reader *reader, captured_packet *packet)
{
    const size_t n_header = packet->n_bytes < RADIOTAP_HEADER_BYTES ? 0 : load_le(packet->bytes + 2, 2);
    if (n_header < RADIOTAP_HEADER_BYTES || n_header > packet->n_bytes)
        return refuse_packet(reader, "has a damaged radiotap header");
    const unsigned flags = radiotap_flags(packet->bytes, n_header);
    if (flags & FLAG_PADDED)
        return refuse_packet(reader, "has padding after its 802.11 header, which cannot be sent");
    packet->bytes += n_header;
    packet->n_bytes -= n_header;
    if (flags & FLAG_HAS_FCS)
        packet->n_bytes -= MIN(packet->n_bytes, (size_t)WIFI_FCS_BYTES);
    return QCRX_OK;
}

static qcrx_status read_record(capture_reader *reader, captured_packet *packet)
{
    size_t n_read;
    TRY(reader->input.read(reader->input.context, reader->record, PCAP_RECORD_HEADER_BYTES, &n_read));
    if (n_read == 0)
        return QCRX_OK;
    reader->n_records++;
    if (n_read < PCAP_RECORD_HEADER_BYTES)
        return refuse_packet(reader, "is cut short");
    const size_t n_kept = word_at(reader, PCAP_KEPT_LENGTH_AT),
                 n_on_wire = word_at(reader, PCAP_WIRE_LENGTH_AT);
    if (n_kept > MAX_RECORD_BYTES)
        return refuse_packet(reader, "has an impossible length");
    if (n_kept < n_on_wire)
        return refuse_packet(reader, "was captured only in part");
    TRY(reader->input.read(reader->input.context, reader->record, n_kept, &n_read));
    if (n_read < n_kept)
        return refuse_packet(reader, "is cut short");
    *packet = (captured_packet){.bytes = reader->record, .n_bytes = n_kept};
    return QCRX_OK;
}

qcrx_status capture_reader_next(capture_reader *reader, captured_packet *packet)
{
    *packet = (captured_packet){0};
    TRY(read_record(reader, packet));
    if (!packet->bytes)
        return QCRX_OK;
    if (reader->link_type == PCAP_LINK_RADIOTAP)
        TRY(strip_radiotap(reader, packet));
    else if (reader->link_type != PCAP_LINK_802_11)
        packet->kind = reader->link_type == PCAP_LINK_ETHERNET ? CAPTURED_ETHERNET : CAPTURED_IP;
    else if (packet->n_bytes >= WIFI_MIN_MPDU_BYTES && wifi_fcs_holds(packet->bytes, packet->n_bytes))
        packet->n_bytes -= WIFI_FCS_BYTES; /* This link type does not say whether it keeps them. */
    const size_t n_least = packet->kind == CAPTURED_ETHERNET ? ETHERNET_HEADER_BYTES : 1;
    return packet->n_bytes >= n_least ? QCRX_OK : refuse_packet(reader, "is too short to send");
}
