/* What a source reads from: bytes in pieces of any size, with the gaps between them. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/log.h"
#include "io/endpoint.h"
#include "io/formats/extent.h"
#include "qcrx/status.h"

enum { SOURCE_BUFFER_BYTES = 256 << 10, MAX_MESSAGE_BYTES = 64 << 20 };

typedef struct {
    const uint8_t *bytes; /* Valid until the next call. */
    size_t n_bytes;       /* May be 0. */
    source_gap gap_before;
    bool ended;
    bool more_waits; /* It is empty, but another sender has bytes that wait for their turn. */
} source_piece;

static inline void source_piece_skip(source_piece *piece, size_t n_bytes)
{
    piece->bytes += n_bytes;
    piece->n_bytes -= n_bytes;
}

/* The start of each kind's own struct. */
typedef struct source_driver source_driver;
struct source_driver {
    qcrx_status (*next)(source_driver *driver, double timeout_s,
                        source_piece *piece); /* `piece` starts zeroed. */
    void (*close)(source_driver *driver);
    /* May be NULL. Reads the next whole units straight into place, which saves a copy, and returns their
     * bytes. Whatever else there is to tell, such as a gap, the end or a failure, it leaves to `next`, and
     * returns 0. */
    size_t (*read_in_place)(source_driver *driver, void *to, size_t max_bytes, size_t unit_bytes);
    uint64_t total_bytes; /* 0 if unknown. */
};

/* Each sets *out as soon as there is something to close, even if it then fails. `place` must outlive it. */
qcrx_status file_source_open(source_driver **out, const char *path); /* NULL is stdin. */
qcrx_status udp_source_open(source_driver **out, const endpoint *place, logger log);
qcrx_status zmq_source_connect(source_driver **out, const endpoint *place, size_t sample_bytes, logger log);
qcrx_status zmq_source_bind(source_driver **out, const endpoint *place, size_t sample_bytes, logger log);

/* Copies what a file driver will give next, unless it is a pipe. Returns how many bytes. */
size_t file_source_peek(const source_driver *driver, uint8_t *start, size_t max_bytes);

/* Replaces *driver by one that gives only its extents, which are copied. */
qcrx_status source_keep_extents(source_driver **driver, const source_extent *extents, size_t n_extents);

static inline int poll_timeout_ms(double timeout_s)
{
    return (int)ceil(1e3 * fmin(fmax(timeout_s, 0), INT_MAX / 1e3 - 1));
}
