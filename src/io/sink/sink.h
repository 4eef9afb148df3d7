/* Samples or packets to a file, a pipe, UDP or ZeroMQ. Use each sink from one thread at a time.
 *
 * A write waits for a consumer that can push back: a pipe, or ZeroMQ PUSH. Once *stop is set, a consumer
 * that takes nothing for a second is given up on; from then on, as after a pipe's reader has left, writes
 * succeed at once and what they carry is counted as dropped. Once *abandon is set, nothing is waited for. */
#pragma once

#include <complex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/log.h"
#include "io/formats/recording.h"
#include "qcrx/status.h"

typedef struct {
    const char *endpoint;
    const atomic_bool *stop; /* May be NULL. */
    logger log;
    bool never_waits; /* Drop what the consumer cannot take at once, as for status lines. */
    bool is_paced; /* Samples come in real time, so ZeroMQ PUB does not wait, as it never does for packets. */
    bool is_text;  /* Only text may go to a terminal. */
    const atomic_bool *abandon; /* May be NULL. */
    bool appends;               /* A file keeps what it holds. */
} sink_options;

typedef struct sample_sink sample_sink;

/* A path that ends in .sigmf-data or .sigmf-meta makes both files, with `info` as the metadata. An unknown
 * format means the extension's, else cf32. On failure, *out is NULL. */
qcrx_status sample_sink_open(sample_sink **out, const sink_options *options, const recording_info *info);
qcrx_status sample_sink_write(sample_sink *sink, const float complex *samples, size_t n_samples);
qcrx_status sample_sink_write_raw(sample_sink *sink, const void *raw, size_t n_samples); /* In its format. */
qcrx_status sample_sink_mark_gap(sample_sink *sink, uint64_t n_lost); /* SigMF and ?tags keep it. */
bool sample_sink_consumer_left(const sample_sink *sink);
qcrx_status sample_sink_close(sample_sink *sink); /* Delivers what is queued, and frees. Accepts NULL. */

typedef struct packet_sink packet_sink;

/* Each packet is one datagram or message, or a GNU Radio PDU with ?pdu. With `joins_packets`, as many as
 * fit in 1316 bytes (7 TS packets) share one. On failure, *out is NULL. */
qcrx_status packet_sink_open(packet_sink **out, const sink_options *options, bool joins_packets);
qcrx_status packet_sink_write(packet_sink *sink, const void *packet, size_t n_bytes); /* May only buffer. */
qcrx_status packet_sink_flush(packet_sink *sink);
uint64_t packet_sink_dropped(const packet_sink *sink); /* Packets known not to have been delivered. */
bool packet_sink_consumer_left(const packet_sink *sink);
qcrx_status packet_sink_close(packet_sink *sink); /* Flushes, and frees. Accepts NULL. */
