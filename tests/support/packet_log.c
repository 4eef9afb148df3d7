#include "support/packet_log.h"

#include <stdlib.h>

#include "base/arith.h"
#include "support/harness.h"

static void append(void *context, const uint8_t *bytes, size_t n_bytes)
{
    packet_log *log = context;
    if (log->n_bytes + n_bytes > log->capacity) {
        log->capacity = 2 * (log->n_bytes + n_bytes);
        uint8_t *grown = realloc(log->bytes, log->capacity);
        ck_assert_ptr_nonnull(grown);
        log->bytes = grown;
    }
    memcpy(log->bytes + log->n_bytes, bytes, n_bytes);
    log->n_bytes += n_bytes;
}

static void append_packet(void *context, const uint8_t *bytes, size_t n_bytes)
{
    append(context, bytes, n_bytes);
    ((packet_log *)context)->n_packets++;
}

packet_writer packet_log_writer(packet_log *log)
{
    return (packet_writer){append_packet, append, log};
}
