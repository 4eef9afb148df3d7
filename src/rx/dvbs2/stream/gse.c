#include "rx/dvbs2/stream/gse.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "rx/dsp/crc.h"
#include "rx/dsp/pcap.h"
#include "rx/dvbs2/stream/ip_checksum.h"

enum { START = 0x80, END = 0x40, LABEL_TYPE_SHIFT = 4, LENGTH_MASK = 0x0FFF, PADDING_MASK = 0xF0 };
enum { FIXED_HEADER_BYTES = 2, TOTAL_LENGTH_BYTES = 2, TYPE_BYTES = 2, MAC_ADDRESS_BYTES = 6 };
enum { N_FRAGMENT_IDS = 256, MAX_PDU_BYTES = 0xFFFF };
enum { TYPE_BRIDGED = 0x0001, FIRST_ETHERTYPE = 0x0600, TYPE_IPV4 = 0x0800, TYPE_IPV6 = 0x86DD };

/* All that the CRC covers, and then the CRC. */
typedef struct {
    size_t n_bytes; /* 0: not begun. */
    size_t label_bytes;
    uint8_t bytes[TOTAL_LENGTH_BYTES + MAX_PDU_BYTES + CRC32_BYTES];
} reassembly;

/* The start of a packet that a later field is to finish. */
typedef struct {
    size_t n_bytes;
    bool is_among_streams;
    bool spans_loss; /* Frames have failed since it began, though perhaps of another stream. */
    uint8_t bytes[FIXED_HEADER_BYTES + LENGTH_MASK];
} cut_packet;

typedef enum {
    DROP_NOT_IP,
    DROP_BAD_CRC,
    DROP_NO_START,
    DROP_NO_END,
    DROP_BAD_LENGTH,
    DROP_BAD_SYNCD,
    DROP_SPANS_LOSS,
    N_DROP_REASONS
} drop_reason;

struct gse_reader {
    uint64_t n_fields, n_delivered, n_dropped;
    uint64_t n_recent_drops[N_DROP_REASONS]; /* Since the latest IP packet. */
    unsigned foreign_type;                   /* Of the latest PDU that was not IP. */
    uint8_t record[PCAP_RECORD_HEADER_BYTES + MAX_PDU_BYTES];
    cut_packet cut;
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
    const bool starts_at_byte =
        header->first_packet_bit % 8 == 0 || header->first_packet_bit == BBHEADER_NO_PACKET_START;
    return header->data_bits % 8 == 0 && (header->kind == BB_GENERIC_CONTINUOUS ||
                                          (header->kind == BB_GSE_HIGH_EFFICIENCY && starts_at_byte));
}

void gse_write_pcap_header(const packet_writer *packets)
{
    pcap_write_file_header(packets, PCAP_LINK_RAW_IP, MAX_PDU_BYTES, PCAP_MICROSECONDS);
}

/* The output may depend on no clock, so the time is the frame's number in microseconds. */
static void write_record(gse_reader *reader, const uint8_t *ip, size_t n_bytes, const packet_writer *packets)
{
    memcpy(reader->record + PCAP_RECORD_HEADER_BYTES, ip, n_bytes);
    pcap_write_record(packets, reader->record, n_bytes, 0, reader->n_fields, PCAP_MICROSECONDS);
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

/* `pdu` starts at the protocol type. If it may be the halves of two, its own checksums must vouch for it. */
static void deliver(gse_reader *reader, const uint8_t *pdu, size_t n_bytes, size_t label_bytes,
                    bool may_be_spliced, const packet_writer *packets)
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
    } else if (may_be_spliced && !ip_checksums_vouch(pdu + at, n_bytes - at)) {
        drop(reader, DROP_SPANS_LOSS);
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
                false, packets);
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

static bool is_whole_pdu(uint8_t flags)
{
    return flags & START && flags & END;
}

static size_t packet_bytes_of(const uint8_t *fixed_header)
{
    return FIXED_HEADER_BYTES + (load_be(fixed_header, FIXED_HEADER_BYTES) & LENGTH_MASK);
}

/* For a packet with a body. A fragment needs no care after a loss, as its PDU has a CRC-32. */
static void read_packet(gse_reader *reader, const uint8_t *packet, bool may_be_spliced,
                        const packet_writer *packets)
{
    const uint8_t flags = packet[0], *body = packet + FIXED_HEADER_BYTES;
    const size_t n_bytes = packet_bytes_of(packet) - FIXED_HEADER_BYTES;
    if (is_whole_pdu(flags))
        deliver(reader, body, n_bytes, label_bytes_of(flags), may_be_spliced, packets);
    else
        read_fragment(reader, flags, body, n_bytes, packets);
}

/* Returns how many bytes at the end start a packet that does not fit. */
static size_t read_packets(gse_reader *reader, const uint8_t *bytes, size_t n_bytes,
                           const packet_writer *packets)
{
    for (size_t at = 0; at < n_bytes && bytes[at] & PADDING_MASK; at += packet_bytes_of(bytes + at)) {
        const size_t n_left = n_bytes - at;
        if (n_left < FIXED_HEADER_BYTES || packet_bytes_of(bytes + at) > n_left)
            return n_left;
        if (packet_bytes_of(bytes + at) == FIXED_HEADER_BYTES) {
            drop(reader, DROP_BAD_LENGTH);
            break;
        }
        read_packet(reader, bytes + at, false, packets);
    }
    return 0;
}

/* A fragment's loss is counted with its PDU. */
static void give_up_cut_packet(gse_reader *reader, drop_reason reason)
{
    cut_packet *cut = &reader->cut;
    if (cut->n_bytes > 0 && is_whole_pdu(cut->bytes[0]))
        drop(reader, cut->spans_loss ? DROP_SPANS_LOSS : reason);
    cut->n_bytes = 0;
}

/* `tail` is what a field holds before its first packet. That must end the cut packet exactly, unless it is
 * the whole field: then the packet may go on, or padding may follow it. */
static void continue_cut_packet(gse_reader *reader, const uint8_t *tail, size_t n_bytes, bool is_whole_field,
                                const packet_writer *packets)
{
    cut_packet *cut = &reader->cut;
    if (cut->n_bytes < FIXED_HEADER_BYTES && n_bytes > 0) {
        cut->bytes[cut->n_bytes++] = *tail++;
        n_bytes--;
    }
    const size_t n_missing =
        cut->n_bytes < FIXED_HEADER_BYTES ? 1 : packet_bytes_of(cut->bytes) - cut->n_bytes;
    const size_t n_taken = MIN(n_missing, n_bytes);
    if (is_whole_field ? !all_zero(tail + n_taken, n_bytes - n_taken) : n_bytes != n_missing) {
        give_up_cut_packet(reader, DROP_BAD_SYNCD);
    } else if (n_missing == 0) {
        give_up_cut_packet(reader, DROP_BAD_LENGTH);
    } else {
        memcpy(cut->bytes + cut->n_bytes, tail, n_taken);
        cut->n_bytes = n_taken < n_missing ? cut->n_bytes + n_taken : 0;
        if (n_taken == n_missing)
            read_packet(reader, cut->bytes, cut->spans_loss, packets);
    }
}

static void read_high_efficiency_field(gse_reader *reader, const bbheader *header, const uint8_t *field,
                                       const packet_writer *packets)
{
    cut_packet *cut = &reader->cut;
    const size_t n_bytes = header->data_bits / 8, n_tail_bytes = MIN(header->first_packet_bit / 8U, n_bytes);
    if (cut->n_bytes > 0)
        continue_cut_packet(reader, field, n_tail_bytes, n_tail_bytes == n_bytes, packets);
    const size_t n_left = read_packets(reader, field + n_tail_bytes, n_bytes - n_tail_bytes, packets);
    if (n_left == 0)
        return;
    memcpy(cut->bytes, field + n_bytes - n_left, n_left);
    cut->n_bytes = n_left;
    cut->is_among_streams = !header->single_stream;
    cut->spans_loss = false;
}

static void read_continuous_field(gse_reader *reader, const uint8_t *field, size_t n_bytes,
                                  const packet_writer *packets)
{
    give_up_cut_packet(reader, DROP_BAD_SYNCD);
    if (read_packets(reader, field, n_bytes, packets) >= FIXED_HEADER_BYTES)
        drop(reader, DROP_BAD_LENGTH);
}

void gse_lose(gse_reader *reader, bool is_break, deframe_counters *counters)
{
    const uint64_t n_dropped_before = reader->n_dropped;
    reader->cut.spans_loss = true;
    if (is_break || !reader->cut.is_among_streams)
        give_up_cut_packet(reader, DROP_SPANS_LOSS);
    counters->n_packets_dropped += reader->n_dropped - n_dropped_before;
}

reception_fault gse_read(gse_reader *reader, const bbheader *header, const uint8_t *field,
                         const packet_writer *packets, deframe_counters *counters)
{
    const uint64_t n_delivered_before = reader->n_delivered, n_dropped_before = reader->n_dropped;
    if (header->kind == BB_GSE_HIGH_EFFICIENCY)
        read_high_efficiency_field(reader, header, field, packets);
    else
        read_continuous_field(reader, field, header->data_bits / 8, packets);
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
        [DROP_BAD_SYNCD] = "whose end is not where the next frame's SYNCD says",
        [DROP_SPANS_LOSS] = "across frames that were lost",
    };
    size_t n_used = (size_t)snprintf(text, capacity, "every GSE packet is dropped:");
    for (size_t i = 0; i < N_DROP_REASONS && n_used < capacity; i++)
        if (reader->n_recent_drops[i] > 0)
            n_used += (size_t)snprintf(text + n_used, capacity - n_used, " %" PRIu64 " %s;",
                                       reader->n_recent_drops[i], reasons[i]);
    if (n_used < capacity)
        snprintf(text + n_used, capacity - n_used, " `payload = bbframe` gives the frames");
}
