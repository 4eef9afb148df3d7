/* What a sink writes to: a file, a pipe or a socket, and the waiting for a slow consumer. */
#pragma once

#include "io/endpoint.h"
#include "io/sink/sink.h"

typedef struct byte_sink byte_sink;

/* The state of one kind of sink, which starts its own struct with this. */
typedef struct sink_driver sink_driver;
struct sink_driver {
    /* Waits up to `timeout_ms`, and sets *n_taken: all of a message or none, or any part of a stream. */
    qcrx_status (*send)(byte_sink *owner, const uint8_t *bytes, size_t n_bytes, int timeout_ms,
                        size_t *n_taken);
    size_t (*count_queued)(byte_sink *owner); /* Messages taken but not yet passed on. May be NULL. */
    qcrx_status (*close)(byte_sink *owner);
    size_t best_message_bytes; /* 0 for a stream of bytes. */
};

struct byte_sink {
    endpoint place;
    sink_options options;
    sink_driver *driver;
    bool is_lossy;      /* What the consumer cannot take at once is dropped. */
    bool consumer_left; /* Or was given up on. */
    bool discards; /* Set by a send that was refused as nobody is there, so that waiting would not help. */
    bool is_regular_file;
    bool shares_driver;
    bool warned_of_stall;
    uint64_t n_abandoned_bytes;
};

/* Parses the endpoint into a zeroed byte sink, which must be closed whatever fails. */
qcrx_status byte_sink_parse(byte_sink *out, const sink_options *options);
qcrx_status byte_sink_open(byte_sink *out, size_t max_queued_messages);

/* In place of opening it: sends its own topic on the socket of a ZeroMQ PUB sink, which is closed last. */
void byte_sink_share(byte_sink *out, const byte_sink *host);

/* *n_sent is less than `n_bytes` if the rest was dropped. */
qcrx_status byte_sink_send(byte_sink *out, const void *bytes, size_t n_bytes, size_t *n_sent);
qcrx_status byte_sink_close(byte_sink *out);

/* The drivers. Each sets owner->driver as soon as there is something to close. */
qcrx_status file_sink_open(byte_sink *owner);
void file_sink_await_reader(byte_sink *owner); /* Opens a FIFO afresh, after its reader has left. */
qcrx_status udp_sink_open(byte_sink *owner);
qcrx_status zmq_sink_open(byte_sink *owner, size_t max_queued_messages);
