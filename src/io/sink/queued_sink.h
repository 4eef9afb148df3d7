/* An output of packets that is one of many on one thread, and so must never hold that thread up. What its
 * consumer cannot take at once waits in a queue of its own. A consumer that takes nothing for a few seconds
 * is stalled: its packets are dropped and counted until it takes some again. No packet is cut, unless the
 * sink is closed in the middle of one. */
#pragma once

#include "io/sink/sink.h"

typedef struct queued_sink queued_sink;

/* With a `host`, which must be a ZeroMQ PUB sink and be closed last, it sends its own topic on the host's
 * socket. The endpoint's text is copied. On failure, *out is NULL. */
qcrx_status queued_sink_open(queued_sink **out, const sink_options *options, bool joins_packets,
                             const queued_sink *host);

/* These two queue, and send what is due. A file's header is never dropped, and a pipe's next reader gets it
 * too. After a failure, only close the sink. */
qcrx_status queued_sink_write_header(queued_sink *sink, const void *header, size_t n_bytes);
qcrx_status queued_sink_write(queued_sink *sink, const void *packet, size_t n_bytes);

/* Sends all that the consumer will take, and waits up to `timeout_ms` if that is nothing. */
qcrx_status queued_sink_flush(queued_sink *sink, int timeout_ms);

/* Once it is full, either flush until it is not, or drop what waits. */
bool queued_sink_is_full(const queued_sink *sink);
void queued_sink_drop_waiting(queued_sink *sink);

/* For the end: a flush that says whether anything is still on its way to a consumer that is not stalled. */
qcrx_status queued_sink_drain(queued_sink *sink, int timeout_ms, bool *is_busy);

bool queued_sink_is_regular_file(const queued_sink *sink);
uint64_t queued_sink_dropped(const queued_sink *sink); /* Packets known not to have been delivered. */

/* Whether closing it now would lose no packet, and cut no consumer off. */
bool queued_sink_can_be_reopened(const queued_sink *sink);

/* Drops what still waits, sets the final count of dropped packets, and frees. */
qcrx_status queued_sink_close(queued_sink *sink, uint64_t *n_dropped);
