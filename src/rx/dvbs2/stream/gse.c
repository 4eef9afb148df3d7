#include "rx/dvbs2/stream/gse.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "rx/dsp/crc.h"

enum { START = 0x80, END = 0x40, LABEL_TYPE_SHIFT = 4, LENGTH_MASK = 0x0FFF, PADDING_MASK = 0xF0 };
enum { FIXED_HEADER_BYTES = 2, TOTAL_LENGTH_BYTES = 2, TYPE_BYTES = 2, MAC_ADDRESS_BYTES = 6 };
enum { N_FRAGMENT_IDS = 256, MAX_PDU_BYTES = 0xFFFF };
enum { TYPE_BRIDGED = 0x0001, FIRST_ETHERTYPE = 0x0600, TYPE_IPV4 = 0x0800, TYPE_IPV6 = 0x86DD };
enum {
    PCAP_FILE_HEADER_BYTES = 24,
    PCAP_RECORD_HEADER_BYTES = 16,
    PCAP_LINK_RAW_IP = 101,
    MICROSECONDS = 1000000
};

/* All that the CRC covers, and then the CRC. */
typedef struct {
    size_t n_bytes; /* 0: not begun. */
    size_t label_bytes;
    uint8_t bytes[TOTAL_LENGTH_BYTES + MAX_PDU_BYTES + CRC32_BYTES];
} reassembly;

typedef enum {
    DROP_NOT_IP,
    DROP_BAD_CRC,
    DROP_NO_START,
    DROP_NO_END,
    DROP_BAD_LENGTH,
    N_DROP_REASONS
} drop_reason;

struct gse_reader {
    uint64_t n_fields, n_delivered, n_dropped;
    uint64_t n_recent_drops[N_DROP_REASONS]; /* Since the latest IP packet. */
    unsigned foreign_type;                   /* Of the latest PDU that was not IP. */
    uint8_t record[PCAP_RECORD_HEADER_BYTES + MAX_PDU_BYTES];
    reassembly of_id[N_FRAGMENT_IDS];
};

gse_reader *gse_reader_create(void)
{
    return calloc(1, sizeof(gse_reader));
}

void gse_reader_destroy(gse_reader *reader)
{
    free(reader);
}

bool gse_accepts(const bbheader *header)
{
    return header->kind == BB_GENERIC_CONTINUOUS && header->data_bits % 8 == 0;
}

void gse_write_pcap_header(const packet_writer *packets)
{
    uint8_t header[PCAP_FILE_HEADER_BYTES] = {0xD4, 0xC3, 0xB2, 0xA1, 2, 0, 4, 0}; /* Little-endian, 2.4. */
    store_le(header + 16, MAX_PDU_BYTES, 4);
    store_le(header + 20, PCAP_LINK_RAW_IP, 4);
    const waveform_packet packet = {.bytes = header, .n_bytes = sizeof header, .is_file_header = true};
    packets->write(packets->context, &packet);
}

/* The output may depend on no clock, so the time is the frame's number in microseconds. */
static void write_record(gse_reader *reader, const uint8_t *ip, size_t n_bytes, const packet_writer *packets)
{
    store_le(reader->record, reader->n_fields / MICROSECONDS, 4);
    store_le(reader->record + 4, reader->n_fields % MICROSECONDS, 4);
    store_le(reader->record + 8, n_bytes, 4);
    store_le(reader->record + 12, n_bytes, 4);
    memcpy(reader->record + PCAP_RECORD_HEADER_BYTES, ip, n_bytes);
    const waveform_packet packet = {.bytes = reader->record, .n_bytes = PCAP_RECORD_HEADER_BYTES + n_bytes};
    packets->write(packets->context, &packet);
    reader->n_delivered++;
    memset(reader->n_recent_drops, 0, sizeof reader->n_recent_drops);
}

static void drop(gse_reader *reader, drop_reason reason)
{
    reader->n_dropped++;
    reader->n_recent_drops[reason]++;
}

/* The size of the extension header (RFC 4326) that `type` announces, whose last two bytes are the next
 * type. 0 if `type` announces none that can be stepped over. */
static size_t extension_bytes(unsigned type)
{
    if (type == TYPE_BRIDGED)
        return 2 * MAC_ADDRESS_BYTES + TYPE_BYTES;
    return type < FIRST_ETHERTYPE ? 2 * (type >> 8) : 0;
}

/* `pdu` starts at the protocol type. */
static void deliver(gse_reader *reader, const uint8_t *pdu, size_t n_bytes, size_t label_bytes,
                    const packet_writer *packets)
{
    size_t at = TYPE_BYTES + label_bytes;
    unsigned type = at < n_bytes ? load_be(pdu, TYPE_BYTES) : 0;
    while (extension_bytes(type) && (at += extension_bytes(type)) < n_bytes)
        type = load_be(pdu + at - TYPE_BYTES, TYPE_BYTES);
    if (at >= n_bytes) {
        drop(reader, DROP_BAD_LENGTH);
    } else if (type != TYPE_IPV4 && type != TYPE_IPV6) {
        reader->foreign_type = type;
        drop(reader, DROP_NOT_IP);
    } else {
        write_record(reader, pdu + at, n_bytes - at, packets);
    }
}

/* Some modulators miscount the total length, so the fragments give it. The CRC-32 vouches for them. */
static void deliver_reassembled(gse_reader *reader, const reassembly *pdu, const packet_writer *packets)
{
    const size_t overhead_bytes = TOTAL_LENGTH_BYTES + CRC32_BYTES;
    if (pdu->n_bytes == 0)
        drop(reader, DROP_NO_START);
    else if (pdu->n_bytes < overhead_bytes || crc32_mpeg(pdu->bytes, pdu->n_bytes) != 0)
        drop(reader, DROP_BAD_CRC);
    else
        deliver(reader, pdu->bytes + TOTAL_LENGTH_BYTES, pdu->n_bytes - overhead_bytes, pdu->label_bytes,
                packets);
}

static size_t label_bytes_of(uint8_t flags)
{
    static const uint8_t by_type[] = {6, 3, 0, 0}; /* The last two: broadcast, and "as before". */
    return by_type[flags >> LABEL_TYPE_SHIFT & 3];
}

/* `body` starts at the fragment ID. A PDU that is lost is counted once: at its end, or when its ID is
 * used again. */
static void read_fragment(gse_reader *reader, uint8_t flags, const uint8_t *body, size_t n_bytes,
                          const packet_writer *packets)
{
    reassembly *pdu = &reader->of_id[body[0]];
    const size_t n_data_bytes = n_bytes - 1;
    if (flags & START) {
        if (pdu->n_bytes > 0)
            drop(reader, DROP_NO_END);
        pdu->n_bytes = 0;
        pdu->label_bytes = label_bytes_of(flags);
    }
    if ((flags & START || pdu->n_bytes > 0) && n_data_bytes <= sizeof pdu->bytes - pdu->n_bytes) {
        memcpy(pdu->bytes + pdu->n_bytes, body + 1, n_data_bytes);
        pdu->n_bytes += n_data_bytes;
    }
    if (flags & END) {
        deliver_reassembled(reader, pdu, packets);
        pdu->n_bytes = 0;
    }
}

reception_fault gse_read(gse_reader *reader, const uint8_t *field, size_t n_bytes,
                         const packet_writer *packets, deframe_counters *counters)
{
    const uint64_t n_delivered_before = reader->n_delivered, n_dropped_before = reader->n_dropped;
    for (size_t at = 0; at + FIXED_HEADER_BYTES <= n_bytes && field[at] & PADDING_MASK;) {
        const uint8_t flags = field[at];
        const size_t length = load_be(field + at, FIXED_HEADER_BYTES) & LENGTH_MASK;
        at += FIXED_HEADER_BYTES;
        if (length == 0 || length > n_bytes - at) {
            drop(reader, DROP_BAD_LENGTH);
            break;
        }
        if (flags & START && flags & END)
            deliver(reader, field + at, length, label_bytes_of(flags), packets);
        else
            read_fragment(reader, flags, field + at, length, packets);
        at += length;
    }
    reader->n_fields++;
    counters->n_packets_dropped += reader->n_dropped - n_dropped_before;
    if (reader->n_delivered > n_delivered_before)
        return FAULT_NONE;
    return reader->n_dropped > n_dropped_before ? FAULT_PACKETS_DROPPED : FAULT_NO_WHOLE_PACKET;
}

void gse_explain_drops(const gse_reader *reader, char *text, size_t capacity)
{
    char not_ip[64];
    snprintf(not_ip, sizeof not_ip, "of protocol type 0x%04X, which is not IP", reader->foreign_type);
    const char *const reasons[N_DROP_REASONS] = {
        [DROP_NOT_IP] = not_ip,
        [DROP_BAD_CRC] = "with a wrong CRC-32",
        [DROP_NO_START] = "with no first fragment",
        [DROP_NO_END] = "with no last fragment",
        [DROP_BAD_LENGTH] = "with a length that does not fit",
    };
    size_t n_used = (size_t)snprintf(text, capacity, "every GSE packet is dropped:");
    for (size_t i = 0; i < N_DROP_REASONS && n_used < capacity; i++)
        if (reader->n_recent_drops[i] > 0)
            n_used += (size_t)snprintf(text + n_used, capacity - n_used, " %" PRIu64 " %s;",
                                       reader->n_recent_drops[i], reasons[i]);
    if (n_used < capacity)
        snprintf(text + n_used, capacity - n_used, " `payload = bbframe` gives the frames");
}
