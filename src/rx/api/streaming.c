/* qcrx/receiver.h: samples in, and packets out. */
#include <math.h>

#include "base/clock.h"
#include "base/sized_struct.h"
#include "rx/api/handle.h"

/* The longest that a push keeps pull_lock from a thread that takes over the pulling. */
static const double WATCH_S = 0.01;

static qcrx_status deadline_after(double timeout_s, double *deadline_s)
{
    if (!(timeout_s >= 0 && timeout_s <= QCRX_MAX_TIMEOUT_S))
        return FAIL(QCRX_ERR_ARGUMENT, "timeout_s is %g, not from 0 to %g", timeout_s, QCRX_MAX_TIMEOUT_S);
    *deadline_s = timeout_s > 0 ? clock_now_s() + timeout_s : 0;
    return QCRX_OK;
}

static bool another_thread_pulls(const qcrx_receiver *rx)
{
    const uintptr_t puller = rx->puller;
    return puller != 0 && puller != (uintptr_t)pthread_self();
}

/* With the queues full, only a pull makes room. So the thread that would have to make that pull waits for
 * room or a packet, whichever comes first. */
static void *wait_for_room(qcrx_receiver *rx, size_t *max_samples, double deadline_s)
{
    while (!another_thread_pulls(rx) && clock_now_s() < deadline_s &&
           pthread_mutex_trylock(&rx->pull_lock) == 0) {
        if (receiver_wait(rx->pipeline, fmin(deadline_s, clock_now_s() + WATCH_S)))
            deadline_s = 0;
        pthread_mutex_unlock(&rx->pull_lock);
    }
    return receiver_room(rx->pipeline, max_samples, deadline_s);
}

static qcrx_status reserve(qcrx_receiver *rx, void **room, double deadline_s)
{
    *room = receiver_room(rx->pipeline, &rx->n_reserved, 0);
    if (!*room)
        *room = wait_for_room(rx, &rx->n_reserved, deadline_s);
    if (*room)
        return QCRX_OK;
    rx->n_reserved = 0;
    TRY(receiver_failure(rx->pipeline));
    return QCRX_AGAIN;
}

qcrx_status qcrx_receiver_reserve(qcrx_receiver *rx, void **room, size_t *max_samples, double timeout_s)
{
    REQUIRE_POINTER(room);
    REQUIRE_POINTER(max_samples);
    *room = NULL;
    *max_samples = 0;
    TRY(check_receiver(rx));
    double deadline_s = 0;
    TRY(deadline_after(timeout_s, &deadline_s));
    TRY(reserve(rx, room, deadline_s));
    *max_samples = rx->n_reserved;
    return QCRX_OK;
}

qcrx_status qcrx_receiver_commit(qcrx_receiver *rx, size_t n_samples)
{
    TRY(check_receiver(rx));
    if (n_samples > rx->n_reserved)
        return FAIL(QCRX_ERR_ARGUMENT, "n_samples is %zu, but only %zu are reserved", n_samples,
                    rx->n_reserved);
    receiver_commit(rx->pipeline, n_samples);
    rx->n_reserved = 0;
    return QCRX_OK;
}

qcrx_status qcrx_receiver_push(qcrx_receiver *rx, const void *samples, size_t n_samples, size_t *n_taken,
                               double timeout_s)
{
    REQUIRE_POINTER(n_taken);
    *n_taken = 0;
    TRY(check_receiver(rx));
    if (n_samples > 0)
        REQUIRE_POINTER(samples);
    double deadline_s = 0;
    TRY(deadline_after(timeout_s, &deadline_s));
    rx->n_reserved = 0;
    while (*n_taken < n_samples) {
        void *room = NULL;
        TRY(reserve(rx, &room, deadline_s));
        const uint8_t *rest = (const uint8_t *)samples + *n_taken * sample_format_bytes(rx->format);
        *n_taken += receiver_write(rx->pipeline, rest, n_samples - *n_taken, 0);
        rx->n_reserved = 0;
    }
    return receiver_failure(rx->pipeline);
}

qcrx_status qcrx_receiver_mark_gap(qcrx_receiver *rx, uint64_t n_lost)
{
    TRY(check_receiver(rx));
    receiver_mark_gap(rx->pipeline, n_lost);
    return QCRX_OK;
}

qcrx_status qcrx_receiver_flush(qcrx_receiver *rx)
{
    TRY(check_receiver(rx));
    rx->n_reserved = 0;
    receiver_flush(rx->pipeline);
    return QCRX_OK;
}

static qcrx_status pull(qcrx_receiver *rx, qcrx_packet *packet, double deadline_s)
{
    received_packet pulled;
    pull_outcome outcome;
    TRY(receiver_pull(rx->pipeline, &pulled, deadline_s, &outcome));
    if (outcome != PULLED_PACKET)
        return outcome == PULLED_FLUSH ? QCRX_END : QCRX_AGAIN;
    *packet = (qcrx_packet){
        .data = pulled.content.bytes,
        .n_bytes = pulled.content.n_bytes,
        .sample = pulled.first_sample,
        .carrier = rx->carrier + (uint32_t)pulled.carrier,
        .stream = pulled.content.has_stream_id ? pulled.content.stream_id : QCRX_NO_STREAM,
        .flagged = pulled.content.flagged,
        .is_file_header = pulled.content.is_file_header,
        .payload_offset = pulled.content.payload_offset,
    };
    return QCRX_OK;
}

qcrx_status qcrx_receiver_pull(qcrx_receiver *rx, qcrx_packet *packet, double timeout_s)
{
    TRY(check_receiver(rx));
    REQUIRE_POINTER(packet);
    TRY(check_struct_bytes(packet, BYTES_THROUGH(qcrx_packet, reserved), "qcrx_packet"));
    double deadline_s = 0;
    TRY(deadline_after(timeout_s, &deadline_s));

    qcrx_packet ours = QCRX_PACKET_INIT;
    rx->puller = (uintptr_t)pthread_self();
    pthread_mutex_lock(&rx->pull_lock);
    const qcrx_status status = pull(rx, &ours, deadline_s);
    pthread_mutex_unlock(&rx->pull_lock);
    write_sized_struct(packet, &ours, sizeof ours);
    return status;
}
