#include "station/band_outputs.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/first_failure.h"
#include "io/sink/queued_sink.h"

enum { PACKETS_BETWEEN_CLOCKS = 256, WAIT_MS = 5 };

/* How often files are flushed, and stopped carriers looked for. Sockets and pipes never wait for this. */
static const double round_s = 0.05;

typedef struct carrier_output carrier_output;
struct carrier_output {
    size_t index;
    queued_sink *sink; /* NULL while it is closed. */
    carrier_output *next_open;
    bool has_failed, has_header, had_packet_this_round;
    uint64_t n_taken, n_lost; /* n_lost leaves out what the open sink has dropped. */

    _Atomic(const char *) name;
    atomic_uint_least64_t n_undelivered;
};

struct band_outputs {
    band_outputs_setup setup;
    output_names names;
    queued_sink *publisher; /* Holds the socket, if the outputs are its topics. */

    pthread_mutex_t lock; /* Held to grow the list, and by other threads to read it. */
    carrier_output **carriers;
    size_t n_carriers;

    carrier_output *first_open;
    uint64_t n_packets;
    double next_round_s;
    first_failure failure;
};

static bool is_abandoned(const band_outputs *outputs)
{
    return outputs->setup.sink.abandon && *outputs->setup.sink.abandon;
}

static qcrx_receiver_status carrier_status(const band_outputs *outputs, size_t index)
{
    return outputs->setup.get_carrier_status(outputs->setup.context, index);
}

static qcrx_status add_carriers(band_outputs *outputs, size_t n_carriers)
{
    pthread_mutex_lock(&outputs->lock);
    carrier_output **grown = reallocarray(outputs->carriers, n_carriers, sizeof(carrier_output *));
    if (grown)
        outputs->carriers = grown;
    for (carrier_output *added;
         grown && outputs->n_carriers < n_carriers && (added = calloc(1, sizeof *added));) {
        added->index = outputs->n_carriers;
        grown[outputs->n_carriers++] = added;
    }
    pthread_mutex_unlock(&outputs->lock);
    return outputs->n_carriers == n_carriers ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

static void count_undelivered(carrier_output *carrier)
{
    const uint64_t n_undelivered = carrier->n_lost + (carrier->sink ? queued_sink_dropped(carrier->sink) : 0);
    atomic_store_explicit(&carrier->n_undelivered, n_undelivered, memory_order_relaxed);
}

static void note_failure(band_outputs *outputs, carrier_output *carrier)
{
    if (carrier->has_failed)
        return;
    carrier->has_failed = true;
    succeeds(&outputs->failure, FAIL(QCRX_ERR_SYSTEM, "carrier %zu: %s", carrier->index, qcrx_last_error()));
    log_line(&outputs->setup.sink.log, "%s; dropping its packets, while the other carriers go on",
             qcrx_last_error());
}

static qcrx_status open_output(band_outputs *outputs, carrier_output *carrier)
{
    const output_naming *naming = &outputs->setup.naming;
    sink_options options = outputs->setup.sink;
    options.endpoint = carrier->name;
    options.appends = options.endpoint != NULL;
    if (!options.endpoint) {
        const size_t index = carrier->index;
        const double offset_hz = index < naming->n_listed
                                     ? naming->listed_offsets_hz[index]
                                     : carrier_status(outputs, index).frequency_offset_hz;
        TRY(output_names_take(&outputs->names, naming,
                              (carrier_label){.index = index, .offset_hz = offset_hz}, &options.endpoint));
        carrier->name = options.endpoint;
    }
    TRY(queued_sink_open(&carrier->sink, &options, outputs->setup.joins_packets, outputs->publisher));
    carrier->next_open = outputs->first_open;
    outputs->first_open = carrier;
    return QCRX_OK;
}

static void close_output(band_outputs *outputs, carrier_output *carrier)
{
    carrier_output **place = &outputs->first_open;
    while (*place != carrier)
        place = &(*place)->next_open;
    *place = carrier->next_open;
    uint64_t n_dropped = 0;
    if (queued_sink_close(carrier->sink, &n_dropped) != QCRX_OK)
        note_failure(outputs, carrier);
    carrier->sink = NULL;
    carrier->n_lost += n_dropped;
    count_undelivered(carrier);
}

/* Follows each call to a carrier's sink. Returns whether that is still open. */
static bool settle(band_outputs *outputs, carrier_output *carrier, qcrx_status status)
{
    if (status != QCRX_OK) {
        note_failure(outputs, carrier);
        close_output(outputs, carrier);
    }
    count_undelivered(carrier);
    return status == QCRX_OK;
}

static void close_if_stopped(band_outputs *outputs, carrier_output *carrier)
{
    const bool was_quiet = !carrier->had_packet_this_round;
    carrier->had_packet_this_round = false;
    if (was_quiet && queued_sink_can_be_reopened(carrier->sink) &&
        !carrier_status(outputs, carrier->index).on_air)
        close_output(outputs, carrier);
}

static void serve(band_outputs *outputs, bool flushes_sockets)
{
    const double now_s = clock_now_s();
    const bool starts_round = now_s >= outputs->next_round_s;
    if (!starts_round && !flushes_sockets)
        return;
    if (starts_round)
        outputs->next_round_s = now_s + round_s;
    for (carrier_output *carrier = outputs->first_open, *next; carrier; carrier = next) {
        next = carrier->next_open;
        const bool is_due = starts_round || !queued_sink_is_regular_file(carrier->sink);
        if (is_due && settle(outputs, carrier, queued_sink_flush(carrier->sink, 0)) && starts_round)
            close_if_stopped(outputs, carrier);
    }
}

void band_outputs_flush(band_outputs *outputs)
{
    serve(outputs, true);
}

/* The wait ends, as a consumer either takes something or is found to be stalled. */
static void make_room(band_outputs *outputs, carrier_output *carrier)
{
    while (carrier->sink && queued_sink_is_full(carrier->sink)) {
        if (outputs->setup.is_live || is_abandoned(outputs)) {
            queued_sink_drop_waiting(carrier->sink);
            count_undelivered(carrier);
            return;
        }
        settle(outputs, carrier, queued_sink_flush(carrier->sink, WAIT_MS));
        serve(outputs, true);
    }
}

qcrx_status band_outputs_write(band_outputs *outputs, const qcrx_packet *packet)
{
    if (packet->carrier >= outputs->n_carriers)
        TRY(add_carriers(outputs, packet->carrier + 1UL));
    carrier_output *carrier = outputs->carriers[packet->carrier];
    if (packet->is_file_header &&
        (carrier->has_header || !carrier_status(outputs, carrier->index).ever_locked))
        return QCRX_OK;
    carrier->has_header |= packet->is_file_header;
    carrier->n_taken += !packet->is_file_header;
    carrier->had_packet_this_round = true;
    if (!carrier->sink && !carrier->has_failed && open_output(outputs, carrier) != QCRX_OK)
        note_failure(outputs, carrier);

    if (!carrier->sink) {
        carrier->n_lost += !packet->is_file_header;
        count_undelivered(carrier);
    } else if (packet->is_file_header) {
        settle(outputs, carrier, queued_sink_write_header(carrier->sink, packet->data, packet->n_bytes));
    } else {
        settle(outputs, carrier, queued_sink_write(carrier->sink, packet->data, packet->n_bytes));
        make_room(outputs, carrier);
    }
    if (++outputs->n_packets % PACKETS_BETWEEN_CLOCKS == 0)
        serve(outputs, false);
    return QCRX_OK;
}

/* All at once, so that the waits for stalled consumers overlap. */
static void drain(band_outputs *outputs)
{
    for (bool any_is_busy = true; any_is_busy;) {
        const bool may_wait = !is_abandoned(outputs);
        bool is_busy = false;
        any_is_busy = false;
        for (carrier_output *carrier = outputs->first_open, *next; carrier; carrier = next) {
            next = carrier->next_open;
            const int timeout_ms = may_wait && !any_is_busy ? WAIT_MS : 0;
            if (settle(outputs, carrier, queued_sink_drain(carrier->sink, timeout_ms, &is_busy)))
                any_is_busy |= is_busy;
        }
        if (outputs->publisher && may_wait && !any_is_busy)
            succeeds(&outputs->failure, queued_sink_drain(outputs->publisher, WAIT_MS, &any_is_busy));
        any_is_busy &= may_wait;
    }
}

static void close_all(band_outputs *outputs)
{
    while (outputs->first_open)
        close_output(outputs, outputs->first_open);
    if (outputs->publisher)
        succeeds(&outputs->failure, queued_sink_close(outputs->publisher, &(uint64_t){0}));
    outputs->publisher = NULL;
}

qcrx_status band_outputs_finish(band_outputs *outputs)
{
    drain(outputs);
    close_all(outputs);
    /* A frame's packets all count once the first is pulled, and the rest may have been abandoned. */
    for (size_t index = 0; index < outputs->n_carriers; index++) {
        carrier_output *carrier = outputs->carriers[index];
        carrier->n_lost += MAX(carrier_status(outputs, index).n_packets, carrier->n_taken) - carrier->n_taken;
        count_undelivered(carrier);
    }
    return report_failure(&outputs->failure);
}

/* So that a port that is taken is refused at once, and consumers can join before the first packet. */
static qcrx_status open_sockets(band_outputs *outputs)
{
    const output_naming *naming = &outputs->setup.naming;
    endpoint first;
    TRY(output_naming_example(naming, &first));
    if (first.kind == ENDPOINT_ZMQ_PUB && output_naming_numbers_only_options(naming)) {
        sink_options options = outputs->setup.sink;
        options.endpoint = first.name;
        return queued_sink_open(&outputs->publisher, &options, false, NULL);
    }
    for (size_t index = 0; first.kind != ENDPOINT_FILE && index < naming->n_listed; index++) {
        TRY(add_carriers(outputs, index + 1));
        TRY(open_output(outputs, outputs->carriers[index]));
    }
    return QCRX_OK;
}

qcrx_status band_outputs_create(band_outputs **out, const band_outputs_setup *setup)
{
    band_outputs *outputs = *out = calloc(1, sizeof *outputs);
    if (!outputs)
        return FAIL_OUT_OF_MEMORY();
    outputs->setup = *setup;
    pthread_mutex_init(&outputs->lock, NULL);
    TRY(output_naming_check(&setup->naming));
    return open_sockets(outputs);
}

void band_outputs_destroy(band_outputs *outputs)
{
    if (!outputs)
        return;
    close_all(outputs);
    for (size_t index = 0; index < outputs->n_carriers; index++)
        free(outputs->carriers[index]);
    free(outputs->carriers);
    output_names_free(&outputs->names);
    pthread_mutex_destroy(&outputs->lock);
    free(outputs);
}

output_report band_outputs_report(band_outputs *outputs, size_t carrier)
{
    output_report report = {0};
    pthread_mutex_lock(&outputs->lock);
    if (carrier < outputs->n_carriers)
        report = (output_report){outputs->carriers[carrier]->name, outputs->carriers[carrier]->n_undelivered};
    pthread_mutex_unlock(&outputs->lock);
    return report;
}

uint64_t band_outputs_count_undelivered(band_outputs *outputs)
{
    uint64_t n_undelivered = 0;
    pthread_mutex_lock(&outputs->lock);
    for (size_t index = 0; index < outputs->n_carriers; index++)
        n_undelivered += outputs->carriers[index]->n_undelivered;
    pthread_mutex_unlock(&outputs->lock);
    return n_undelivered;
}
