#include "station/packet_pump.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/threads.h"

static const double ABANDON_CHECK_S = 0.05;

struct packet_pump {
    station *from;
    packet_output output;
    thread thread;
    first_failure receiver_failure;
    uint64_t n_pulled, n_refused;
};

static void count_undelivered(packet_pump *pump)
{
    const packet_output *output = &pump->output;
    const uint64_t n_dropped = output->count_dropped ? output->count_dropped(output->context) : 0;
    if (pump->n_refused + n_dropped != pump->from->n_packets_undelivered)
        pump->from->n_packets_undelivered = pump->n_refused + n_dropped;
}

static void write_packet(packet_pump *pump, const qcrx_packet *packet)
{
    const packet_output *output = &pump->output;
    first_failure *failure = &pump->from->output_failure;
    if (output->write && !has_failed(failure))
        succeeds(failure, output->write(output->context, packet));
    pump->n_pulled += !packet->is_file_header;
    pump->n_refused += has_failed(failure) && !packet->is_file_header;
    count_undelivered(pump);
}

static void flush_output(packet_pump *pump)
{
    const packet_output *output = &pump->output;
    first_failure *failure = &pump->from->output_failure;
    if (output->flush && !has_failed(failure))
        succeeds(failure, output->flush(output->context));
    count_undelivered(pump);
}

/* Writes every packet that is ready, flushes the output, and only then waits for the next. */
static void *pump_packets(void *argument)
{
    packet_pump *pump = argument;
    qcrx_receiver *rx = pump->from->rx;
    qcrx_packet packet = QCRX_PACKET_INIT;
    qcrx_status status = QCRX_AGAIN;
    while (status == QCRX_AGAIN && !station_is_abandoned(pump->from)) {
        for (double timeout_s = ABANDON_CHECK_S;
             !station_is_abandoned(pump->from) &&
             (status = qcrx_receiver_pull(rx, &packet, timeout_s)) == QCRX_OK;
             timeout_s = 0)
            write_packet(pump, &packet);
        if (status != QCRX_AGAIN && status != QCRX_END)
            succeeds(&pump->receiver_failure, status);
        flush_output(pump);
    }
    /* A frame's packets all count once the first is pulled. */
    pump->n_refused += station_get_status(pump->from).receiver.n_packets - pump->n_pulled;
    count_undelivered(pump);
    return NULL;
}

qcrx_status packet_pump_start(packet_pump **out, station *from, packet_output output)
{
    packet_pump *pump = calloc(1, sizeof *pump);
    if (!pump)
        return FAIL_OUT_OF_MEMORY();
    pump->from = from;
    pump->output = output;
    const qcrx_status status = thread_start(&pump->thread, "qcrx-write", pump_packets, pump);
    if (status == QCRX_OK)
        *out = pump;
    else
        free(pump);
    return status;
}

qcrx_status packet_pump_finish(packet_pump *pump)
{
    if (!pump)
        return QCRX_OK;
    (void)qcrx_receiver_flush(pump->from->rx); /* Only a bad argument fails. */
    thread_join(&pump->thread);
    qcrx_status status = report_failure(&pump->receiver_failure);
    if (status == QCRX_OK)
        status = report_failure(&pump->from->output_failure);
    free(pump);
    return status;
}
