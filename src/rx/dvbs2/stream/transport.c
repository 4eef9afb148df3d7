#include "rx/dvbs2/stream/transport.h"

#include <string.h>

#include "base/arith.h"
#include "base/bit_copy.h"
#include "rx/dsp/crc.h"

enum { SHORT_ISSY_BYTES = 2, LONG_ISSY_BYTES = 3 };
enum { MAX_HEADS = BBFRAME_MAX_BYTES / TS_PACKET_BYTES + 2 };

/* A unit's CRC-8 opens the next unit. When that is in the next frame, BCH alone vouches for the packet:
 * waiting would delay it by a frame, and lose the last packet of all. */
typedef enum { CRC_GOOD, CRC_BAD, CRC_NOT_YET_SENT } crc_verdict;

bool transport_accepts(const bbheader *header)
{
    const int issy_bytes = header->packet_bits / 8 - TS_PACKET_BYTES - header->nulls_deleted;
    const bool half_bytes =
        header->packet_bits % 8 == 0 && header->data_bits % 4 == 0 &&
        (header->first_packet_bit % 4 == 0 || header->first_packet_bit == BBHEADER_NO_PACKET_START);
    return header->kind == BB_TRANSPORT_STREAM && half_bytes &&
           (header->has_issy ? issy_bytes == SHORT_ISSY_BYTES || issy_bytes == LONG_ISSY_BYTES
                             : issy_bytes == 0);
}

static void write_null_packets(unsigned count, const packet_writer *packets)
{
    uint8_t packet[TS_PACKET_BYTES];
    memset(packet, 0xFF, sizeof packet);
    memcpy(packet, (const uint8_t[]){TS_SYNC_BYTE, 0x1F, 0xFF, 0x10}, 4); /* PID 8191, payload only. */
    for (unsigned i = 0; i < count; i++)
        packets->write(packets->context, &(waveform_packet){.bytes = packet, .n_bytes = sizeof packet});
}

static void write_held_packet(transport_reader *reader, crc_verdict verdict, const packet_writer *packets,
                              deframe_counters *counters)
{
    uint8_t *unit = reader->unit;
    const bool has_null_count =
        reader->format.nulls_deleted && 8 * reader->n_held == reader->format.packet_bits;
    reader->n_packets_passed += verdict != CRC_BAD;
    if (verdict == CRC_BAD) {
        reader->ends_with_own_crc = crc8_dvb(unit, TS_PACKET_BYTES) == 0;
        unit[1] |= TS_ERROR_INDICATOR;
        counters->n_packets_flagged++;
    } else if (has_null_count) {
        write_null_packets(unit[reader->n_held - 1], packets);
    }
    unit[0] = TS_SYNC_BYTE;
    const waveform_packet packet = {.bytes = unit, .n_bytes = TS_PACKET_BYTES, .flagged = verdict == CRC_BAD};
    packets->write(packets->context, &packet);
    reader->n_held = 0;
}

/* The rest of the unit will not come. If only its trailer is missing, the packet is still whole. */
static void give_up_unit(transport_reader *reader, const packet_writer *packets, deframe_counters *counters)
{
    if (reader->n_held >= TS_PACKET_BYTES && !reader->after_loss && !reader->is_spliced)
        write_held_packet(reader, CRC_NOT_YET_SENT, packets, counters);
    counters->n_packets_dropped += reader->n_held > 0;
    reader->n_held = 0;
    reader->after_loss = reader->is_spliced = false;
}

static void finish_unit(transport_reader *reader, const uint8_t *crc, const packet_writer *packets,
                        deframe_counters *counters)
{
    crc_verdict verdict = CRC_NOT_YET_SENT;
    if (crc)
        verdict = crc8_dvb(reader->unit + 1, reader->n_held - 1) == *crc ? CRC_GOOD : CRC_BAD;
    if (reader->after_loss && verdict != CRC_GOOD)
        give_up_unit(reader, packets, counters);
    else
        write_held_packet(reader, reader->is_spliced ? CRC_BAD : verdict, packets, counters);
    reader->after_loss = reader->is_spliced = false;
}

/* Whether a frame whose first `n_tail_bytes` end an earlier unit can be the one that follows. */
static bool continues_unit(const transport_reader *reader, const bbheader *header, size_t n_tail_bytes)
{
    const size_t n_missing = header->packet_bits / 8 - reader->n_held;
    const bool only_tail = n_tail_bytes == header->data_bits / 8;
    return header->packet_bits == reader->format.packet_bits &&
           header->nulls_deleted == reader->format.nulls_deleted &&
           (only_tail ? n_tail_bytes <= n_missing : n_tail_bytes == n_missing);
}

/* Whether the field ends the held unit, and the CRC-8 that follows is wrong. */
static bool fails_crc(const transport_reader *reader, const bbheader *header, const uint8_t *field)
{
    const size_t unit_bytes = header->packet_bits / 8, n_missing = unit_bytes - reader->n_held;
    if (n_missing >= header->data_bits / 8U)
        return false;
    uint8_t unit[TS_MAX_UNIT_BYTES];
    memcpy(unit, reader->unit, reader->n_held);
    memcpy(unit + reader->n_held, field, n_missing);
    return crc8_dvb(unit + 1, unit_bytes - 1) != field[n_missing];
}

static join_fit fit_of(const transport_reader *reader, const bbheader *header, const uint8_t *field,
                       size_t n_tail_bytes)
{
    if (reader->n_held == 0)
        return n_tail_bytes == 0 ? JOIN_FITS : JOIN_NO_START;
    if (!continues_unit(reader, header, n_tail_bytes))
        return JOIN_WRONG_LENGTH;
    return fails_crc(reader, header, field) ? JOIN_WRONG_CRC : JOIN_FITS;
}

/* The heads that this field completes. Returns how many. */
static size_t list_heads(ts_head *heads, const transport_reader *reader, const bbheader *header,
                         const uint8_t *field, size_t n_tail_bytes)
{
    const size_t n_bytes = header->data_bits / 8, n_held = reader->n_held;
    size_t n_heads = 0;
    if (n_held > 0 && n_held < TS_HEAD_BYTES && n_held + n_bytes >= TS_HEAD_BYTES) {
        memcpy(heads[0].bytes, reader->unit, n_held);
        memcpy(heads[n_heads++].bytes + n_held, field, TS_HEAD_BYTES - n_held);
    }
    for (size_t at = n_tail_bytes; at + TS_HEAD_BYTES <= n_bytes; at += header->packet_bits / 8)
        memcpy(heads[n_heads++].bytes, field + at, TS_HEAD_BYTES);
    return n_heads;
}

static void guard_join(transport_reader *reader, frame_join join, const uint8_t *field, size_t n_tail_bytes,
                       const packet_writer *packets, deframe_counters *counters)
{
    ts_head heads[MAX_HEADS];
    join.heads = heads;
    join.n_heads = list_heads(heads, reader, join.header, field, n_tail_bytes);
    const splice_risk risk = splice_guard_judge(&reader->guard, &join);
    if (risk == SPLICE_AFTER_FAILURE)
        give_up_unit(reader, packets, counters);
    reader->is_spliced |= reader->n_held > 0 && risk == SPLICE_UNANNOUNCED;
}

/* `field` is whole bytes of the stream, and `header` describes it so. */
static void read_bytes(transport_reader *reader, const bbheader *header, unsigned modcod,
                       const uint8_t *field, const packet_writer *packets, deframe_counters *counters)
{
    const size_t n_bytes = header->data_bits / 8, unit_bytes = header->packet_bits / 8;
    const size_t n_tail_bytes = MIN(header->first_packet_bit / 8U, n_bytes);
    if (n_bytes == 0)
        return;
    const join_fit fit = fit_of(reader, header, field, n_tail_bytes);
    if (fit == JOIN_WRONG_LENGTH)
        give_up_unit(reader, packets, counters);
    if (!header->single_stream)
        guard_join(reader, (frame_join){.header = header, .modcod = modcod, .fit = fit}, field, n_tail_bytes,
                   packets, counters);
    reader->format = *header;

    for (size_t at = reader->n_held ? 0 : n_tail_bytes; at < n_bytes;) {
        const size_t n_taken = MIN(unit_bytes - reader->n_held, n_bytes - at);
        memcpy(reader->unit + reader->n_held, field + at, n_taken);
        reader->n_held += n_taken;
        at += n_taken;
        if (reader->n_held == unit_bytes)
            finish_unit(reader, at < n_bytes ? field + at : NULL, packets, counters);
    }
}

/* A medium frame ends within a byte, and leaves the fields that follow it out of step. So each is moved up,
 * behind the bits that its first byte lacks. */
void transport_read(transport_reader *reader, const bbheader *header, const dvbs2_bbframe *frame,
                    const packet_writer *packets, deframe_counters *counters)
{
    if (header->data_bits == 0)
        return;
    const bool has_start = header->first_packet_bit < header->data_bits;
    const unsigned n_lacking = has_start ? (8 - header->first_packet_bit % 8) % 8 : reader->n_odd_bits;
    if (n_lacking != reader->n_odd_bits)
        give_up_unit(reader, packets, counters);
    const uint8_t *field = frame->bytes + BBHEADER_BYTES;
    reader->n_odd_bits = (n_lacking + header->data_bits) % 8;
    if (n_lacking == 0 && reader->n_odd_bits == 0) {
        read_bytes(reader, header, frame->modcod, field, packets, counters);
        return;
    }
    uint8_t moved[BBFRAME_MAX_BYTES] = {reader->odd_byte};
    copy_bits(moved, n_lacking, field, 0, header->data_bits);
    bbheader whole = *header;
    whole.data_bits += n_lacking - reader->n_odd_bits;
    if (has_start)
        whole.first_packet_bit = (header->first_packet_bit + n_lacking) % header->packet_bits;
    reader->odd_byte = moved[whole.data_bits / 8];
    read_bytes(reader, &whole, frame->modcod, moved, packets, counters);
}

void transport_lose(transport_reader *reader, frame_loss loss, const packet_writer *packets,
                    deframe_counters *counters)
{
    if (reader->format.single_stream || loss.is_break || reader->n_held >= TS_PACKET_BYTES)
        give_up_unit(reader, packets, counters);
    reader->after_loss = reader->n_held > 0;
    splice_guard_lose(&reader->guard, loss);
}
