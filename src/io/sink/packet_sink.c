#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "io/sink/packet_layout.h"
#include "io/sink/sink.h"

struct packet_sink {
    byte_sink out;
    packet_layout layout;
    uint8_t *buffer; /* The header, then the packets that wait. */
    size_t capacity_bytes, n_waiting_bytes, n_waiting_packets;
    uint64_t n_dropped;
};

static qcrx_status make_room(packet_sink *sink, size_t n_bytes)
{
    if (n_bytes <= sink->capacity_bytes)
        return QCRX_OK;
    uint8_t *grown = realloc(sink->buffer, sink->layout.header_bytes + n_bytes);
    if (!grown)
        return FAIL_OUT_OF_MEMORY();
    sink->buffer = grown;
    sink->capacity_bytes = n_bytes;
    return QCRX_OK;
}

static qcrx_status set_up(packet_sink *sink, const sink_options *options, bool joins_packets)
{
    TRY(packet_layout_parse(&sink->out, options));
    TRY(byte_sink_open(&sink->out, MAX_QUEUED_PACKET_MESSAGES));
    sink->layout = packet_layout_of(&sink->out, joins_packets);
    return make_room(sink, PACKET_STREAM_BYTES);
}

qcrx_status packet_sink_open(packet_sink **out, const sink_options *options, bool joins_packets)
{
    *out = NULL;
    packet_sink *sink = calloc(1, sizeof *sink);
    if (!sink)
        return FAIL_OUT_OF_MEMORY();
    const qcrx_status status = set_up(sink, options, joins_packets);
    if (status == QCRX_OK)
        *out = sink;
    else
        (void)packet_sink_close(sink);
    return status;
}

qcrx_status packet_sink_flush(packet_sink *sink)
{
    if (sink->n_waiting_bytes == 0)
        return QCRX_OK;
    packet_layout_write_header(&sink->layout, sink->buffer, sink->n_waiting_bytes);
    const size_t n_bytes = sink->layout.header_bytes + sink->n_waiting_bytes;
    size_t n_sent = 0;
    const qcrx_status status = byte_sink_send(&sink->out, sink->buffer, n_bytes, &n_sent);
    /* Exact unless a stream of unequal packets is cut short. */
    sink->n_dropped += sink->n_waiting_packets - sink->n_waiting_packets * n_sent / n_bytes;
    sink->n_waiting_bytes = sink->n_waiting_packets = 0;
    return status;
}

qcrx_status packet_sink_write(packet_sink *sink, const void *packet, size_t n_bytes)
{
    if (n_bytes == 0)
        return QCRX_OK;
    const qcrx_status flushed =
        sink->n_waiting_bytes + n_bytes > sink->layout.batch_bytes ? packet_sink_flush(sink) : QCRX_OK;
    sink->n_dropped += flushed != QCRX_OK;
    TRY(flushed);
    TRY(make_room(sink, n_bytes));
    memcpy(sink->buffer + sink->layout.header_bytes + sink->n_waiting_bytes, packet, n_bytes);
    sink->n_waiting_bytes += n_bytes;
    sink->n_waiting_packets++;
    return sink->n_waiting_bytes >= sink->layout.batch_bytes ? packet_sink_flush(sink) : QCRX_OK;
}

uint64_t packet_sink_dropped(const packet_sink *sink)
{
    return sink->n_dropped;
}

bool packet_sink_consumer_left(const packet_sink *sink)
{
    return sink->out.consumer_left;
}

qcrx_status packet_sink_close(packet_sink *sink)
{
    if (!sink)
        return QCRX_OK;
    const qcrx_status flushed = packet_sink_flush(sink);
    const qcrx_status closed = byte_sink_close(&sink->out);
    free(sink->buffer);
    free(sink);
    return flushed != QCRX_OK ? flushed : closed;
}
