#include "station/station.h"

#include "base/arith.h"

station_status station_get_status(const station *self)
{
    station_status status = {.receiver = QCRX_RECEIVER_STATUS_INIT,
                             .n_packets_undelivered = self->outputs
                                                          ? band_outputs_count_undelivered(self->outputs)
                                                          : self->n_packets_undelivered};
    (void)qcrx_receiver_get_status(self->rx, &status.receiver); /* Only a bad argument fails. */
    /* A sink counts a file's header among the packets that it drops. */
    status.n_packets_undelivered = MIN(status.n_packets_undelivered, status.receiver.n_packets);
    return status;
}

station_status station_get_carrier_status(const station *self, size_t index)
{
    const output_report output =
        self->outputs ? band_outputs_report(self->outputs, index) : (output_report){0};
    station_status status = {QCRX_RECEIVER_STATUS_INIT, output.n_packets_undelivered, output.name};
    (void)qcrx_receiver_get_carrier_status(self->rx, index, &status.receiver);
    return status;
}

bool station_is_abandoned(const station *self)
{
    return self->abandon && *self->abandon;
}

void station_log_messages(const station *self, const logger *log)
{
    for (char line[QCRX_MESSAGE_BYTES]; qcrx_receiver_next_message(self->rx, line, sizeof line) == QCRX_OK;)
        log_line(log, "%s", line);
}
