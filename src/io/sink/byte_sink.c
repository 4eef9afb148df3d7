#include "io/sink/byte_sink.h"

#include <poll.h>

#include "base/clock.h"
#include "base/error.h"

enum { STOP_CHECK_MS = 50, DRAIN_CHECK_MS = 2 };

static const double give_up_after_s = 1, warn_after_s = 2;

qcrx_status byte_sink_parse(byte_sink *out, const sink_options *options)
{
    out->options = *options;
    out->is_lossy = options->never_waits;
    return endpoint_parse(&out->place, options->endpoint, ENDPOINT_OUTPUT);
}

qcrx_status byte_sink_open(byte_sink *out, size_t max_queued_messages)
{
    if (endpoint_is_zmq(&out->place))
        return zmq_sink_open(out, max_queued_messages);
    return out->place.kind == ENDPOINT_UDP ? udp_sink_open(out) : file_sink_open(out);
}

void byte_sink_share(byte_sink *out, const byte_sink *host)
{
    out->driver = host->driver;
    out->is_lossy = host->is_lossy;
    out->shares_driver = true;
}

static bool is_abandoned(const byte_sink *out)
{
    return out->options.abandon && *out->options.abandon;
}

/* For a consumer that has taken nothing since `moved_at_s`. */
static void judge_stall(byte_sink *out, double moved_at_s)
{
    const double stalled_s = clock_now_s() - moved_at_s;
    const bool must_end = out->is_lossy || (out->options.stop && *out->options.stop);
    if (must_end && stalled_s >= give_up_after_s) {
        log_line(&out->options.log, "%s takes nothing; giving up on it", out->place.name);
        out->consumer_left = true;
    } else if (stalled_s >= warn_after_s && !out->warned_of_stall) {
        log_line(&out->options.log, "%s has taken nothing for %g s; waiting for the consumer",
                 out->place.name, warn_after_s);
        out->warned_of_stall = true;
    }
}

qcrx_status byte_sink_send(byte_sink *out, const void *bytes, size_t n_bytes, size_t *n_sent)
{
    *n_sent = 0;
    double moved_at_s = clock_now_s();
    while (*n_sent < n_bytes && !out->consumer_left) {
        const bool may_drop = out->is_lossy && *n_sent == 0, must_not_wait = is_abandoned(out);
        size_t n_taken = 0;
        TRY(out->driver->send(out, (const uint8_t *)bytes + *n_sent, n_bytes - *n_sent,
                              may_drop || must_not_wait ? 0 : STOP_CHECK_MS, &n_taken));
        *n_sent += n_taken;
        if (n_taken > 0) {
            moved_at_s = clock_now_s();
            out->warned_of_stall = false;
        } else if (may_drop) {
            break;
        } else if (must_not_wait) {
            out->consumer_left = true;
        } else {
            judge_stall(out, moved_at_s);
        }
    }
    if (out->consumer_left && is_abandoned(out))
        out->n_abandoned_bytes += n_bytes - *n_sent;
    return QCRX_OK;
}

static void drain(byte_sink *out)
{
    double moved_at_s = clock_now_s();
    size_t n_queued = out->driver->count_queued(out);
    while (n_queued > 0 && !out->consumer_left && !is_abandoned(out)) {
        poll(NULL, 0, DRAIN_CHECK_MS);
        const size_t n_before = n_queued;
        n_queued = out->driver->count_queued(out);
        if (n_queued < n_before)
            moved_at_s = clock_now_s();
        else
            judge_stall(out, moved_at_s);
    }
    if (n_queued > 0)
        log_line(&out->options.log, "%zu queued messages never reached %s", n_queued, out->place.name);
}

qcrx_status byte_sink_close(byte_sink *out)
{
    if (!out->driver || out->shares_driver)
        return QCRX_OK;
    if (out->driver->count_queued)
        drain(out);
    if (out->n_abandoned_bytes > 0)
        log_line(&out->options.log, "abandoned %ju bytes that %s had not taken",
                 (uintmax_t)out->n_abandoned_bytes, out->place.name);
    return out->driver->close(out);
}
