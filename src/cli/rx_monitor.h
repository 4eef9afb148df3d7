/* Watches a running receiver from a thread of its own: the line on a terminal, --status, and the receiver's
 * messages. */
#pragma once

#include "io/sink/sink.h"
#include "station/station.h"

typedef struct {
    const station *station;
    packet_sink *status_sink; /* May be NULL. */
    uint64_t total_samples;   /* 0 if unknown. */
    logger log;
} rx_monitor_setup;

typedef struct rx_monitor rx_monitor;

/* Call rx_monitor_stop even if this fails. */
qcrx_status rx_monitor_start(rx_monitor **out, const rx_monitor_setup *setup);

/* Sends a last status, and frees. Fails if a status could not be written. Accepts NULL. */
qcrx_status rx_monitor_stop(rx_monitor *monitor);

qcrx_status write_status(packet_sink *sink, const station *of, bool is_summary);
