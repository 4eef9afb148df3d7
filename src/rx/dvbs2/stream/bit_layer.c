#include "rx/dvbs2/stream/bit_layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "rx/dvbs2/stream/gse.h"

enum { STREAM_PATIENCE_FRAMES = 256 }; /* Frames of other streams, before one counts as gone. */

struct dvbs2_bit_layer {
    dvbs2_options options; /* Without --isi, `isi` becomes the first stream that suits the payload. */
    logger log;
    transport_reader transport;
    gse_reader *gse;
    bool has_latest_isi;
    uint8_t latest_isi;
    bool started, told_unsuitable, told_single_stream;

    /* For explaining. */
    unsigned n_frames_of_patience;
    bool others_seen[MAX_STREAM_IDS]; /* Since the latest frame that was taken. */
    bbheader unsuitable;
    const char *header_flaw;
};

qcrx_status dvbs2_bit_layer_create(dvbs2_bit_layer **out, const waveform_options *options)
{
    *out = NULL;
    dvbs2_bit_layer *layer = calloc(1, sizeof *layer);
    if (!layer)
        return FAIL_OUT_OF_MEMORY();
    layer->options = dvbs2_options_of(options);
    layer->log = options->log;
    if (layer->options.payload == DVBS2_PAYLOAD_GSE) {
        layer->gse = gse_reader_create();
        if (!layer->gse) {
            free(layer);
            return FAIL_OUT_OF_MEMORY();
        }
    }
    *out = layer;
    return QCRX_OK;
}

void dvbs2_bit_layer_destroy(dvbs2_bit_layer *layer)
{
    if (layer)
        gse_reader_destroy(layer->gse);
    free(layer);
}

bool dvbs2_check(const bch_code *code, size_t n_message_bits, const uint8_t *message,
                 qcrx_frame_result decoded, dvbs2_bbframe *frame)
{
    uint8_t codeword[BBFRAME_MAX_BYTES + BCH_MAX_PARITY_BYTES];
    memcpy(codeword, message, n_message_bits / 8);
    const int n_corrected = bch_decode(code, codeword, n_message_bits / 8);
    bbframe_set_size(frame, n_message_bits - bch_parity_bits(code));
    bbframe_scramble(frame->bytes, codeword, frame->n_bytes);
    frame->bytes[frame->n_bytes - 1] &= 0xFF << frame->n_spare_bits;

    /* One hopeless frame in 100,000 lies within 8 bits of a wrong codeword, and almost always at just that
     * distance. So the last correction is trusted only if the LDPC decoder converged. */
    const bool doubtful = n_corrected == bch_max_errors(code) && !decoded.parity_ok;
    /* Silence decodes to zeros, which are a codeword of both codes. */
    const bool erased = all_zero(codeword, frame->n_bytes);
    if (n_corrected == BCH_UNCORRECTABLE || doubtful || erased)
        frame->n_bytes = 0;
    bbheader header;
    return bbheader_parse(&header, frame->bytes, frame->n_bytes);
}

static bool suits_payload(dvbs2_payload payload, const bbheader *header)
{
    if (payload == DVBS2_PAYLOAD_BBFRAME)
        return true;
    return payload == DVBS2_PAYLOAD_TS ? transport_accepts(header) : gse_accepts(header);
}

static void describe_unsuitable(const bbheader *header, char *text, size_t capacity)
{
    static const char *const contents[] = {"generic packets", "a generic continuous stream",
                                           "high-efficiency GSE", "a transport stream"};
    const char *way_out = transport_accepts(header) ? "ts"
                          : gse_accepts(header)     ? "gse` or `payload = bbframe"
                                                    : "bbframe";
    snprintf(text, capacity, "frames that carry %s (UPL %u, DFL %u); try `payload = %s`",
             contents[header->kind], header->packet_bits, header->data_bits, way_out);
}

static void note_unsuitable(dvbs2_bit_layer *layer, const bbheader *header)
{
    layer->unsuitable = *header;
    if (layer->told_unsuitable)
        return;
    layer->told_unsuitable = true;
    char frames[FAULT_REASON_BYTES];
    describe_unsuitable(header, frames, sizeof frames);
    log_line(&layer->log, "skipping %s", frames);
}

static bool is_of_another_stream(dvbs2_bit_layer *layer, const bbheader *header)
{
    if (header->single_stream && layer->options.has_isi && !layer->told_single_stream) {
        layer->told_single_stream = true;
        log_line(&layer->log, "the carrier holds a single stream, which has no ISI; taking it");
    }
    return !header->single_stream && layer->options.has_isi && header->isi != layer->options.isi;
}

/* Packets of two streams must not mix. BBFRAMEs may, as each names its stream. */
static void follow_first_stream(dvbs2_bit_layer *layer, const bbheader *header)
{
    if (header->single_stream || layer->options.has_isi || layer->options.payload == DVBS2_PAYLOAD_BBFRAME)
        return;
    layer->options.has_isi = true;
    layer->options.isi = header->isi;
    log_line(&layer->log, "the carrier holds several streams; taking ISI %u (`isi` chooses)", header->isi);
}

/* FAULT_NONE if the frame is wanted. */
static reception_fault sort_frame(dvbs2_bit_layer *layer, const bbheader *header)
{
    if (is_of_another_stream(layer, header)) {
        layer->others_seen[header->isi] = true;
        if (layer->n_frames_of_patience == 0)
            return FAULT_OTHER_STREAM;
        layer->n_frames_of_patience--;
        return FAULT_UNRELATED;
    }
    layer->n_frames_of_patience = STREAM_PATIENCE_FRAMES;
    memset(layer->others_seen, 0, sizeof layer->others_seen);
    if (!suits_payload(layer->options.payload, header)) {
        note_unsuitable(layer, header);
        return FAULT_OTHER_PAYLOAD;
    }
    follow_first_stream(layer, header);
    return FAULT_NONE;
}

/* Writes packets on, with the ISI of the latest frame that was taken. */
typedef struct {
    const dvbs2_bit_layer *layer;
    const packet_writer *next;
} stream_labeller;

static void label_packet(void *context, const waveform_packet *packet)
{
    const stream_labeller *labeller = context;
    waveform_packet labelled = *packet;
    labelled.has_stream_id = labeller->layer->has_latest_isi;
    labelled.stream_id = labeller->layer->latest_isi;
    labeller->next->write(labeller->next->context, &labelled);
}

/* A CRC-8 may match by chance, and a frame's last packet may go unchecked, so the majority decides. */
static reception_fault read_transport(transport_reader *reader, const dvbs2_bbframe *frame,
                                      const bbheader *header, const packet_writer *packets,
                                      deframe_counters *counters)
{
    const uint64_t n_passed_before = reader->n_packets_passed;
    const uint64_t n_flagged_before = counters->n_packets_flagged;
    transport_read(reader, header, frame, packets, counters);
    const uint64_t n_flagged = counters->n_packets_flagged - n_flagged_before;
    if (reader->n_packets_passed - n_passed_before > n_flagged)
        return FAULT_NONE;
    return n_flagged > 0 ? FAULT_PACKETS_FLAGGED : FAULT_NO_WHOLE_PACKET;
}

static reception_fault read_frame(dvbs2_bit_layer *layer, const dvbs2_bbframe *frame, const bbheader *header,
                                  const packet_writer *packets, deframe_counters *counters)
{
    layer->has_latest_isi = !header->single_stream;
    layer->latest_isi = header->single_stream ? 0 : header->isi;
    if (layer->options.payload == DVBS2_PAYLOAD_TS)
        return read_transport(&layer->transport, frame, header, packets, counters);
    if (layer->options.payload == DVBS2_PAYLOAD_GSE)
        return gse_read(layer->gse, header, frame->bytes + BBHEADER_BYTES, packets, counters);
    packets->write(packets->context, &(waveform_packet){.bytes = frame->bytes, .n_bytes = frame->n_bytes});
    return FAULT_NONE;
}

static void start_output(dvbs2_bit_layer *layer, const packet_writer *packets)
{
    if (layer->gse && !layer->started)
        gse_write_pcap_header(packets);
    layer->started = true;
}

reception_fault dvbs2_deframe_loss(dvbs2_bit_layer *layer, frame_loss loss, const packet_writer *packets,
                                   deframe_counters *counters)
{
    start_output(layer, packets);
    const packet_writer labelled = {label_packet, &(stream_labeller){layer, packets}};
    transport_lose(&layer->transport, loss, &labelled, counters);
    if (layer->gse)
        gse_lose(layer->gse, loss.is_break, counters);
    return FAULT_UNDECODABLE;
}

reception_fault dvbs2_deframe(dvbs2_bit_layer *layer, const dvbs2_bbframe *frame,
                              const packet_writer *packets, deframe_counters *counters)
{
    bbheader header;
    if (!frame || !bbheader_parse(&header, frame->bytes, frame->n_bytes)) {
        const frame_loss loss = {.n_frames = 1, .modcods = frame ? modcod_bit(frame->modcod) : 0};
        dvbs2_deframe_loss(layer, loss, packets, counters);
        if (!frame || frame->n_bytes < BBHEADER_BYTES)
            return FAULT_UNDECODABLE;
        layer->header_flaw = bbheader_flaw(frame->bytes);
        return FAULT_FRAME_CHECK;
    }
    start_output(layer, packets);
    counters->stream_seen[header.isi] |= !header.single_stream;
    const reception_fault unwanted = sort_frame(layer, &header);
    counters->n_frames_skipped += unwanted != FAULT_NONE;
    const packet_writer labelled = {label_packet, &(stream_labeller){layer, packets}};
    return unwanted != FAULT_NONE ? unwanted : read_frame(layer, frame, &header, &labelled, counters);
}

static void explain_other_streams(const dvbs2_bit_layer *layer, char *text, size_t capacity)
{
    char list[FAULT_REASON_BYTES / 2] = "";
    size_t n_used = 0;
    for (unsigned isi = 0; isi < MAX_STREAM_IDS && n_used + sizeof ", 255" <= sizeof list; isi++)
        if (layer->others_seen[isi])
            n_used += (size_t)snprintf(list + n_used, sizeof list - n_used, "%s%u", n_used ? ", " : "", isi);
    snprintf(text, capacity, "no good frame is of stream (ISI) %u: the carrier holds %s; `isi` chooses",
             layer->options.isi, list);
}

void dvbs2_bit_layer_explain(const dvbs2_bit_layer *layer, reception_fault fault, char *text, size_t capacity)
{
    char frames[FAULT_REASON_BYTES];
    switch (fault) {
    case FAULT_FRAME_CHECK:
        snprintf(text, capacity, "frames pass BCH and their headers do not parse: %s", layer->header_flaw);
        break;
    case FAULT_OTHER_STREAM:
        explain_other_streams(layer, text, capacity);
        break;
    case FAULT_OTHER_PAYLOAD:
        describe_unsuitable(&layer->unsuitable, frames, sizeof frames);
        snprintf(text, capacity, "there are only %s", frames);
        break;
    case FAULT_PACKETS_FLAGGED:
        snprintf(text, capacity,
                 "every packet fails its CRC-8, though its frame is good: %s; `payload = bbframe` gives the "
                 "frames",
                 layer->transport.ends_with_own_crc
                     ? "the sender puts each CRC-8 after its packet, not in place of the next sync byte"
                     : "the sender does not lay packets out as the standard does");
        break;
    case FAULT_PACKETS_DROPPED:
        gse_explain_drops(layer->gse, text, capacity);
        break;
    default:
        snprintf(text, capacity,
                 "the frames are good and hold no whole packet: their sender has little or no data");
    }
}
