#include "measure/bench/loop_check.h"

#include <stdlib.h>
#include <string.h>

static void keep_sent(void *context, const waveform_packet *packet)
{
    loop_check *check = context;
    const size_t end = check->n_sent_bytes + packet->n_bytes;
    if (end > check->capacity_bytes) {
        uint8_t *grown = realloc(check->sent, 2 * end);
        check->is_out_of_memory |= !grown;
        if (!grown)
            return;
        check->sent = grown;
        check->capacity_bytes = 2 * end;
    }
    memcpy(check->sent + check->n_sent_bytes, packet->bytes, packet->n_bytes);
    check->n_sent_bytes = end;
    check->n_sent_packets++;
}

packet_writer loop_check_sent_writer(loop_check *check)
{
    return (packet_writer){keep_sent, check};
}

static bool lies_at(const loop_check *check, size_t at, const uint8_t *packet, size_t n_bytes)
{
    return at + n_bytes <= check->n_sent_bytes && memcmp(check->sent + at, packet, n_bytes) == 0;
}

/* Where a packet out of turn belongs, so that a loss counts once. A damaged one stands for the one due. */
static size_t find_place(const loop_check *check, const uint8_t *packet, size_t n_bytes)
{
    for (size_t at = 0; at < check->n_sent_bytes; at += n_bytes)
        if (lies_at(check, at, packet, n_bytes))
            return at;
    return check->due_byte;
}

void loop_check_receive(loop_check *check, const uint8_t *packet, size_t n_bytes)
{
    const bool is_right = lies_at(check, check->due_byte, packet, n_bytes);
    check->n_right += is_right;
    check->n_wrong += !is_right;
    const size_t end = (is_right ? check->due_byte : find_place(check, packet, n_bytes)) + n_bytes;
    check->due_byte = end < check->n_sent_bytes ? end : 0;
}
