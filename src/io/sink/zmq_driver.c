/* ZeroMQ PUSH and PUB.
 *
 * PUB is an XPUB socket, which tells us who listens. With one subscriber it refuses what does not fit, so
 * every drop is known. With several, a slow one loses messages unseen rather than hold up the others. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zmq.h>

#include "base/clock.h"
#include "base/error.h"
#include "io/sink/byte_sink.h"
#include "io/sink/subscriptions.h"
#include "io/zmq_link.h"

enum { BEST_MESSAGE_BYTES = 256 << 10, LINGER_MS = 200, JOIN_CHECK_MS = 10 };
enum { UNSUBSCRIBE, SUBSCRIBE }; /* The first byte of a notice. */

static const double join_time_s = 0.5; /* A subscriber that was waiting retries several times within this. */
static const double consumer_check_s = 0.1;

typedef struct {
    sink_driver base;
    zmq_link link;
    bool publishes;
    subscriptions subscribed;
    double joined_by_s;
    int n_consumers; /* Of a bound PUSH, as are the next two. */
    double counted_at_s;
    bool warned_of_sharing;
    atomic_size_t n_queued;
} zmq_driver;

/* ZeroMQ calls this from its own thread, once the message is in the kernel's hands or dropped. */
static void release_message(void *bytes, void *driver)
{
    ((zmq_driver *)driver)->n_queued--;
    free(bytes);
}

static int count_subscribers(zmq_driver *driver, const char *topic)
{
    uint8_t notice[1 + ENDPOINT_NAME_BYTES];
    for (int n_bytes; (n_bytes = zmq_recv(driver->link.socket, notice, sizeof notice, ZMQ_DONTWAIT)) >= 0;)
        if (n_bytes > 0 && (size_t)n_bytes < sizeof notice && notice[0] <= SUBSCRIBE)
            subscriptions_change(&driver->subscribed, notice + 1, (size_t)n_bytes - 1,
                                 notice[0] == SUBSCRIBE);
    return subscriptions_count(&driver->subscribed, topic);
}

static bool await_subscriber(byte_sink *owner, zmq_driver *driver, int timeout_ms)
{
    zmq_pollitem_t notices = {.socket = driver->link.socket, .events = ZMQ_POLLIN};
    int n_subscribers = count_subscribers(driver, owner->place.topic);
    while (n_subscribers == 0 && clock_now_s() < driver->joined_by_s && !owner->options.never_waits) {
        zmq_poll(&notices, 1, JOIN_CHECK_MS);
        n_subscribers = count_subscribers(driver, owner->place.topic);
    }
    if (n_subscribers == 0) {
        owner->discards = clock_now_s() >= driver->joined_by_s;
        zmq_poll(&notices, 1, timeout_ms);
    }
    zmq_link_set(&driver->link, ZMQ_XPUB_NODROP, n_subscribers == 1 || !owner->is_lossy);
    return n_subscribers > 0;
}

/* PUSH deals its messages out in rotation, so two consumers each get a stream that is full of holes. */
static void watch_for_sharing(const byte_sink *owner, zmq_driver *driver)
{
    if (!driver->link.monitor || clock_now_s() < driver->counted_at_s + consumer_check_s)
        return;
    driver->counted_at_s = clock_now_s();
    for (int event; (event = zmq_link_next_event(&driver->link));)
        driver->n_consumers += (event == ZMQ_EVENT_ACCEPTED) - (event == ZMQ_EVENT_DISCONNECTED);
    if (driver->n_consumers < 2 || driver->warned_of_sharing)
        return;
    log_line(
        &owner->options.log,
        "%s has %d consumers, and each gets only a share of the messages; zmq+pub gives each of them all",
        owner->place.name, driver->n_consumers);
    driver->warned_of_sharing = true;
}

/* Returns an errno value. Once a topic is taken, its message always is. */
static int send_parts(const zmq_driver *driver, const char *topic, zmq_msg_t *message)
{
    if (!*topic)
        return zmq_msg_send(message, driver->link.socket, 0) < 0 ? errno : 0;
    if (zmq_send(driver->link.socket, topic, strlen(topic), ZMQ_SNDMORE) < 0)
        return errno;
    return TEMP_FAILURE_RETRY(zmq_msg_send(message, driver->link.socket, 0)) < 0 ? errno : 0;
}

static qcrx_status send_message(byte_sink *owner, const uint8_t *bytes, size_t n_bytes, int timeout_ms,
                                size_t *n_taken)
{
    zmq_driver *driver = (zmq_driver *)owner->driver;
    watch_for_sharing(owner, driver);
    if (driver->publishes && !await_subscriber(owner, driver, timeout_ms))
        return QCRX_OK;

    zmq_msg_t message;
    void *copy = malloc(n_bytes);
    if (!copy ||
        zmq_msg_init_data(&message, memcpy(copy, bytes, n_bytes), n_bytes, release_message, driver) != 0) {
        free(copy);
        return FAIL_OUT_OF_MEMORY();
    }
    driver->n_queued++;
    zmq_link_set(&driver->link, ZMQ_SNDTIMEO, timeout_ms);
    const int error = send_parts(driver, owner->place.topic, &message);
    zmq_msg_close(&message);
    if (error && error != EAGAIN && error != EINTR)
        return FAIL(QCRX_ERR_SYSTEM, "cannot write to %s: %s", owner->place.name, zmq_strerror(error));
    *n_taken = error ? 0 : n_bytes;
    return QCRX_OK;
}

static size_t count_queued(byte_sink *owner)
{
    zmq_driver *driver = (zmq_driver *)owner->driver;
    /* The queue of a consumer that has left is freed only while the socket is in use. */
    int events;
    zmq_getsockopt(driver->link.socket, ZMQ_EVENTS, &events, &(size_t){sizeof events});
    const size_t n_queued = driver->n_queued;
    return n_queued > 0 ? n_queued : zmq_ipc_has_unread(&owner->place);
}

static qcrx_status close_driver(byte_sink *owner)
{
    zmq_driver *driver = (zmq_driver *)owner->driver;
    zmq_link_close(&driver->link);
    subscriptions_free(&driver->subscribed);
    free(driver);
    return QCRX_OK;
}

qcrx_status zmq_sink_open(byte_sink *owner, size_t max_queued_messages)
{
    zmq_driver *driver = calloc(1, sizeof *driver);
    if (!driver)
        return FAIL_OUT_OF_MEMORY();
    driver->base =
        (sink_driver){.send = send_message, .close = close_driver, .best_message_bytes = BEST_MESSAGE_BYTES};
    driver->publishes = owner->place.kind == ENDPOINT_ZMQ_PUB;
    driver->joined_by_s = clock_now_s() + join_time_s;
    owner->driver = &driver->base;
    owner->is_lossy |= driver->publishes && owner->options.is_paced;

    TRY(zmq_link_open(&driver->link, driver->publishes ? ZMQ_XPUB : ZMQ_PUSH));
    driver->base.count_queued = count_queued;
    zmq_link_set(&driver->link, ZMQ_SNDHWM, (int)max_queued_messages);
    zmq_link_set(&driver->link, ZMQ_LINGER, LINGER_MS);
    zmq_setsockopt(driver->link.socket, ZMQ_MAXMSGSIZE, &(int64_t){BEST_MESSAGE_BYTES}, sizeof(int64_t));
    if (driver->publishes)
        zmq_link_set(&driver->link, ZMQ_XPUB_VERBOSER, 1);
    else if (owner->place.binds)
        TRY(zmq_link_watch(&driver->link, &owner->place, ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED));
    return zmq_link_attach(&driver->link, &owner->place);
}
