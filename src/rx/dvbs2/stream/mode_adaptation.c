#include "rx/dvbs2/stream/mode_adaptation.h"

#include <inttypes.h>
#include <string.h>

#include "base/arith.h"
#include "base/bit_copy.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/random.h"
#include "rx/dsp/crc.h"

enum { UNIT_BITS = 8 * TS_PACKET_BYTES };

static void report_sent(const dvbs2_mode_adapter *adapter, dvbs2_payload kind, const uint8_t *bytes,
                        size_t n_bytes)
{
    if (adapter->sent.write && adapter->stream.payload == kind)
        adapter->sent.write(adapter->sent.context, &(waveform_packet){.bytes = bytes, .n_bytes = n_bytes});
}

/* Noise on PID 256, after a continuity counter and a serial number. */
static void make_numbered_packet(dvbs2_mode_adapter *adapter)
{
    random_fill_bytes(adapter->unit, TS_PACKET_BYTES,
                      (random_sequence){adapter->seed, adapter->n_packets, 0});
    memcpy(adapter->unit, (const uint8_t[]){TS_SYNC_BYTE, 0x01, 0x00, 0x10 | adapter->n_packets % 16}, 4);
    store_be(adapter->unit + 4, adapter->n_packets, 4);
}

/* Leaves n_unsent_bits at 0 if the payload has ended. */
static qcrx_status load_unit(dvbs2_mode_adapter *adapter)
{
    size_t n_read = TS_PACKET_BYTES;
    if (adapter->input.read)
        TRY(adapter->input.read(adapter->input.context, adapter->unit, TS_PACKET_BYTES, &n_read));
    else
        make_numbered_packet(adapter);
    if (n_read == 0)
        return QCRX_OK;
    if (n_read < TS_PACKET_BYTES || adapter->unit[0] != TS_SYNC_BYTE)
        return FAIL(QCRX_ERR_INPUT,
                    "the payload is not a transport stream: the packet at byte %" PRIu64 " %s",
                    adapter->n_packets * TS_PACKET_BYTES,
                    adapter->unit[0] != TS_SYNC_BYTE ? "does not start with 0x47" : "is cut short");
    report_sent(adapter, DVBS2_PAYLOAD_TS, adapter->unit, TS_PACKET_BYTES);
    adapter->unit[0] = adapter->crc;
    adapter->crc = crc8_dvb(adapter->unit + 1, TS_PACKET_BYTES - 1);
    adapter->n_unsent_bits = UNIT_BITS;
    adapter->n_packets++;
    return QCRX_OK;
}

/* The codes 0, 1 and 2 mean 0.35, 0.25 and 0.2. DVB-S2X alternates them with 3 for 0.15, 0.1 and 0.05. */
static uint8_t rolloff_code(const dvbs2_mode_adapter *adapter)
{
    static const double lower_edges[] = {0.3, 0.225, 0.175, 0.125, 0.075};
    size_t rank = 0;
    while (rank < COUNT_OF(lower_edges) && adapter->rolloff < lower_edges[rank])
        rank++;
    return rank >= 3 && adapter->n_frames % 2 == 0 ? 3 : rank % 3;
}

static qcrx_status fill_with_packets(dvbs2_mode_adapter *adapter, dvbs2_bbframe *frame, bool is_last)
{
    uint8_t *field = frame->bytes + BBHEADER_BYTES;
    const size_t capacity = 8 * (frame->n_bytes - BBHEADER_BYTES) - frame->n_spare_bits;
    const size_t n_tail_bits = adapter->n_unsent_bits;
    memset(field, 0, bytes_for_bits(capacity));
    size_t n_filled = 0;
    while (n_filled < capacity) {
        if (adapter->n_unsent_bits == 0 && (!is_last || capacity - n_filled >= UNIT_BITS))
            TRY(load_unit(adapter));
        const size_t n_taken = MIN(adapter->n_unsent_bits, capacity - n_filled);
        if (n_taken == 0)
            break;
        copy_bits(field, n_filled, adapter->unit, UNIT_BITS - adapter->n_unsent_bits, n_taken);
        adapter->n_unsent_bits -= n_taken;
        n_filled += n_taken;
    }
    const bbheader header = {
        .kind = BB_TRANSPORT_STREAM,
        .single_stream = !adapter->stream.has_isi,
        .constant_coding = adapter->constant_coding,
        .rolloff_code = rolloff_code(adapter),
        .isi = adapter->stream.has_isi ? adapter->stream.isi : 0,
        .packet_bits = UNIT_BITS,
        .data_bits = n_filled,
        .sync_byte = TS_SYNC_BYTE,
        .first_packet_bit = n_tail_bits < n_filled ? n_tail_bits : BBHEADER_NO_PACKET_START,
    };
    bbheader_write(&header, frame->bytes);
    if (n_filled == 0)
        frame->n_bytes = 0;
    return QCRX_OK;
}

static qcrx_status read_bbframe(const dvbs2_mode_adapter *adapter, dvbs2_bbframe *frame)
{
    size_t n_read;
    TRY(adapter->input.read(adapter->input.context, frame->bytes, frame->n_bytes, &n_read));
    bbheader header;
    if (n_read > 0 && (n_read < frame->n_bytes || !bbheader_parse(&header, frame->bytes, n_read)))
        return FAIL(QCRX_ERR_INPUT,
                    "BBFRAME %" PRIu64 " of the payload %s; its MODCOD takes %zu bytes a frame",
                    adapter->n_frames, n_read < frame->n_bytes ? "is cut short" : "has no valid header",
                    frame->n_bytes);
    frame->n_bytes = n_read;
    return QCRX_OK;
}

qcrx_status dvbs2_fill_bbframe(dvbs2_mode_adapter *adapter, dvbs2_bbframe *frame, bool is_last)
{
    if (adapter->input.read && adapter->stream.payload == DVBS2_PAYLOAD_BBFRAME)
        TRY(read_bbframe(adapter, frame));
    else
        TRY(fill_with_packets(adapter, frame, is_last));
    if (frame->n_bytes > 0)
        report_sent(adapter, DVBS2_PAYLOAD_BBFRAME, frame->bytes, frame->n_bytes);
    adapter->n_frames++;
    return QCRX_OK;
}
