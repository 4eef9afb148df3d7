#include "io/sink/queued_sink.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "io/sink/packet_layout.h"

/* Up to 11 Mb/s, a consumer is found to be stalled before its queue is full. */
enum { QUEUE_BYTES = 4 << 20 };
static const double stall_s = 3;

/* One message, or one write to a stream. */
typedef struct message message;
struct message {
    message *next;
    size_t capacity_bytes, n_bytes, n_sent; /* These include the layout's header. */
    size_t n_packets;                       /* 0 for a file's header. */
    uint8_t bytes[];
};

struct queued_sink {
    byte_sink out;
    packet_layout layout;
    message *first, *last;
    size_t n_queued_bytes;
    message *file_header; /* A copy, for a pipe's next reader. */

    double refused_since_s; /* 0 while the consumer takes what it is offered. */
    size_t n_in_driver;     /* Messages in the driver's own queue at that time. */
    bool is_stalled, has_told_overflow;
    uint64_t n_stalls;

    uint64_t n_dropped, n_packets_sent, n_messages_sent;
};

static message *make_message(const queued_sink *sink, size_t room_bytes)
{
    const size_t capacity_bytes = sink->layout.header_bytes + room_bytes;
    message *made = malloc(sizeof *made + capacity_bytes);
    if (made)
        *made = (message){.capacity_bytes = capacity_bytes, .n_bytes = sink->layout.header_bytes};
    return made;
}

static void append_bytes(message *to, const void *bytes, size_t n_bytes)
{
    memcpy(to->bytes + to->n_bytes, bytes, n_bytes);
    to->n_bytes += n_bytes;
}

static qcrx_status queue_message(queued_sink *sink, size_t room_bytes)
{
    message *made = make_message(sink, room_bytes);
    if (!made)
        return FAIL_OUT_OF_MEMORY();
    *(sink->last ? &sink->last->next : &sink->first) = made;
    sink->last = made;
    sink->n_queued_bytes += made->capacity_bytes;
    return QCRX_OK;
}

/* The count is exact unless a stream of unequal packets is cut short. */
static void remove_message(queued_sink *sink, message **place)
{
    message *gone = *place;
    sink->n_dropped += gone->n_packets - gone->n_packets * gone->n_sent / gone->n_bytes;
    sink->n_queued_bytes -= gone->capacity_bytes;
    *place = gone->next;
    if (sink->last == gone)
        sink->last = place == &sink->first ? NULL : sink->first;
    free(gone);
}

static void drop_everything(queued_sink *sink)
{
    while (sink->first)
        remove_message(sink, &sink->first);
}

/* The rest of a message that is partly sent must follow it, or the stream would lose its framing. */
static void drop_unsent(queued_sink *sink)
{
    const message *first = sink->first;
    message **place =
        first && (first->n_sent > 0 || first->n_packets == 0) ? &sink->first->next : &sink->first;
    while (*place)
        remove_message(sink, place);
}

static qcrx_status queue_file_header(queued_sink *sink)
{
    const message *header = sink->file_header;
    if (header) {
        TRY(queue_message(sink, header->n_bytes - sink->layout.header_bytes));
        memcpy(sink->last->bytes, header->bytes, header->n_bytes);
        sink->last->n_bytes = header->n_bytes;
    }
    return QCRX_OK;
}

/* A consumer that keeps stalling is told of less and less often. */
static bool tells_of_this_stall(const queued_sink *sink)
{
    return (sink->n_stalls & (sink->n_stalls - 1)) == 0;
}

static void begin_stall(queued_sink *sink, const char *cause)
{
    if (sink->is_stalled)
        return;
    sink->is_stalled = true;
    sink->n_stalls++;
    if (tells_of_this_stall(sink))
        log_line(&sink->out.options.log, "%s %s; dropping its packets until it takes some",
                 sink->out.place.name, cause);
}

static size_t count_in_driver(queued_sink *sink)
{
    return sink->out.driver->count_queued ? sink->out.driver->count_queued(&sink->out) : 0;
}

/* ZeroMQ takes more only once half of its queue has gone, so a change in that queue is progress too. */
static void note_refusal(queued_sink *sink)
{
    const double now_s = clock_now_s();
    if (sink->is_stalled || (sink->refused_since_s > 0 && now_s < sink->refused_since_s + stall_s))
        return;
    const size_t n_in_driver = count_in_driver(sink);
    if (sink->refused_since_s > 0 && n_in_driver == sink->n_in_driver)
        begin_stall(sink, "takes nothing");
    sink->refused_since_s = now_s;
    sink->n_in_driver = n_in_driver;
}

static void note_progress(queued_sink *sink)
{
    if (sink->is_stalled && tells_of_this_stall(sink))
        log_line(&sink->out.options.log, "%s takes packets again", sink->out.place.name);
    sink->is_stalled = false;
    sink->refused_since_s = 0;
}

/* What the last reader left unread goes with the pipe, so the next one starts at a packet. */
static qcrx_status await_next_reader(queued_sink *sink)
{
    drop_everything(sink);
    if (sink->out.place.kind != ENDPOINT_FILE)
        return QCRX_OK;
    begin_stall(sink, "has lost its reader");
    file_sink_await_reader(&sink->out);
    return queue_file_header(sink);
}

static qcrx_status send_first(queued_sink *sink, int timeout_ms, bool *has_moved)
{
    message *first = sink->first;
    byte_sink *out = &sink->out;
    packet_layout_write_header(&sink->layout, first->bytes, first->n_bytes - sink->layout.header_bytes);
    size_t n_taken = 0;
    out->discards = false;
    TRY(out->driver->send(out, first->bytes + first->n_sent, first->n_bytes - first->n_sent, timeout_ms,
                          &n_taken));
    *has_moved = n_taken > 0 || out->discards;
    if (out->consumer_left)
        return await_next_reader(sink);
    if (*has_moved)
        note_progress(sink);
    else
        note_refusal(sink);

    first->n_sent += n_taken;
    const bool is_sent = first->n_sent == first->n_bytes;
    sink->n_messages_sent += is_sent;
    sink->n_packets_sent += is_sent ? first->n_packets : 0;
    if (is_sent || out->discards)
        remove_message(sink, &sink->first);
    else if (sink->is_stalled)
        drop_unsent(sink);
    return QCRX_OK;
}

qcrx_status queued_sink_flush(queued_sink *sink, int timeout_ms)
{
    for (bool has_moved = true; sink->first && has_moved; timeout_ms = 0)
        TRY(send_first(sink, timeout_ms, &has_moved));
    return QCRX_OK;
}

qcrx_status queued_sink_open(queued_sink **out, const sink_options *options, bool joins_packets,
                             const queued_sink *host)
{
    *out = NULL;
    queued_sink *sink = calloc(1, sizeof *sink);
    if (!sink)
        return FAIL_OUT_OF_MEMORY();
    qcrx_status status = packet_layout_parse(&sink->out, options);
    sink->out.options.never_waits = true;
    if (status == QCRX_OK && host)
        byte_sink_share(&sink->out, &host->out);
    else if (status == QCRX_OK)
        status = byte_sink_open(&sink->out, MAX_QUEUED_PACKET_MESSAGES);
    if (status != QCRX_OK) {
        (void)byte_sink_close(&sink->out);
        free(sink);
        return status;
    }
    sink->layout = packet_layout_of(&sink->out, joins_packets);
    *out = sink;
    return QCRX_OK;
}

qcrx_status queued_sink_write_header(queued_sink *sink, const void *header, size_t n_bytes)
{
    if (sink->file_header || n_bytes == 0)
        return QCRX_OK;
    sink->file_header = make_message(sink, n_bytes);
    if (!sink->file_header)
        return FAIL_OUT_OF_MEMORY();
    append_bytes(sink->file_header, header, n_bytes);
    return queue_file_header(sink);
}

static bool has_room_for(const message *last, size_t n_bytes)
{
    return last && last->n_sent == 0 && last->n_bytes + n_bytes <= last->capacity_bytes;
}

qcrx_status queued_sink_write(queued_sink *sink, const void *packet, size_t n_bytes)
{
    if (n_bytes == 0)
        return QCRX_OK;
    if (!has_room_for(sink->last, n_bytes)) {
        qcrx_status status = queued_sink_flush(sink, 0);
        if (status == QCRX_OK)
            status = queue_message(sink, MAX(n_bytes, sink->layout.batch_bytes));
        sink->n_dropped += status != QCRX_OK;
        TRY(status);
    }
    append_bytes(sink->last, packet, n_bytes);
    sink->last->n_packets++;
    return QCRX_OK;
}

bool queued_sink_is_full(const queued_sink *sink)
{
    return sink->n_queued_bytes >= QUEUE_BYTES;
}

void queued_sink_drop_waiting(queued_sink *sink)
{
    if (!sink->has_told_overflow)
        log_line(&sink->out.options.log, "%s cannot keep up; dropping some of its packets",
                 sink->out.place.name);
    sink->has_told_overflow = true;
    drop_unsent(sink);
}

qcrx_status queued_sink_drain(queued_sink *sink, int timeout_ms, bool *is_busy)
{
    TRY(queued_sink_flush(sink, sink->is_stalled ? 0 : timeout_ms));
    *is_busy = !sink->is_stalled && (sink->first || (!sink->out.shares_driver && count_in_driver(sink) > 0));
    if (*is_busy && !sink->first) {
        poll(NULL, 0, timeout_ms);
        note_refusal(sink);
    }
    return QCRX_OK;
}

bool queued_sink_is_regular_file(const queued_sink *sink)
{
    return sink->out.is_regular_file;
}

bool queued_sink_can_be_reopened(const queued_sink *sink)
{
    const byte_sink *out = &sink->out;
    return !sink->first && (out->is_regular_file || out->place.kind == ENDPOINT_UDP || out->shares_driver);
}

uint64_t queued_sink_dropped(const queued_sink *sink)
{
    return sink->n_dropped;
}

qcrx_status queued_sink_close(queued_sink *sink, uint64_t *n_dropped)
{
    drop_everything(sink);
    /* ZeroMQ's own queue holds the latest messages, which are taken to be as full as the rest. */
    if (sink->n_messages_sent > 0 && !sink->out.shares_driver)
        sink->n_dropped += (uint64_t)((double)sink->n_packets_sent *
                                      ((double)count_in_driver(sink) / (double)sink->n_messages_sent));
    *n_dropped = sink->n_dropped;
    sink->out.consumer_left = true; /* So that it is not waited for. */
    const qcrx_status status = byte_sink_close(&sink->out);
    free(sink->file_header);
    free(sink);
    return status;
}
