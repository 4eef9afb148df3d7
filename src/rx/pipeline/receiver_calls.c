#include "rx/pipeline/receiver_calls.h"

#include "base/arith.h"
#include "base/error.h"

void receiver_destroy(receiver *rx)
{
    if (rx)
        rx->kind->destroy(rx);
}

const qcrx_decoder *receiver_decoder(const receiver *rx)
{
    return rx->decoder;
}

bool receiver_joins_packets(const receiver *rx)
{
    return rx->joins_packets;
}

/* Pushing. */

void *receiver_room(receiver *rx, size_t *max_samples, double deadline_s)
{
    void *room = NULL;
    while (!receiver_has_failed(rx) && !(room = rx->kind->room(rx, max_samples)) &&
           doorbell_wait(&rx->has_room, deadline_s))
        ;
    return room;
}

void receiver_commit(receiver *rx, size_t n_samples)
{
    rx->kind->commit(rx, n_samples);
}

size_t receiver_write(receiver *rx, const void *raw, size_t n_samples, double deadline_s)
{
    size_t done = 0, n = 0;
    for (void *room; done < n_samples && (room = receiver_room(rx, &n, deadline_s)); done += n) {
        n = MIN(n, n_samples - done);
        rx->kind->copy_in(rx, room, (const uint8_t *)raw + done * rx->sample_bytes, n * rx->sample_bytes);
        receiver_commit(rx, n);
    }
    return done;
}

void receiver_mark_gap(receiver *rx, uint64_t n_lost)
{
    rx->kind->mark_gap(rx, n_lost);
}

void receiver_end_signal(receiver *rx)
{
    rx->kind->end_signal(rx);
}

void receiver_flush(receiver *rx)
{
    rx->kind->flush(rx);
}

/* Pulling. */

qcrx_status receiver_pull(receiver *rx, received_packet *packet, double deadline_s, pull_outcome *outcome)
{
    do
        TRY(rx->kind->pull(rx, packet, outcome));
    while (*outcome == PULLED_NOTHING && doorbell_wait(&rx->has_output, deadline_s));
    return QCRX_OK;
}

bool receiver_wait(receiver *rx, double deadline_s)
{
    while (!rx->kind->has_output(rx) && !rx->kind->has_room(rx))
        if (!doorbell_wait(&rx->has_either, deadline_s))
            return false;
    return true;
}

/* For any thread. */

qcrx_status receiver_failure(const receiver *rx)
{
    return rx->kind->failure(rx);
}

bool receiver_has_failed(const receiver *rx)
{
    return rx->kind->has_failed(rx);
}

void receiver_get_status(receiver *rx, receiver_status *status)
{
    rx->kind->get_status(rx, status);
}

bool receiver_get_carrier(receiver *rx, size_t index, receiver_status *status)
{
    if (rx->kind->get_carrier)
        return rx->kind->get_carrier(rx, index, status);
    receiver_get_status(rx, status);
    return index == 0;
}
