/* A thread that pulls a station's packets and writes them out, so that a slow consumer does not keep the
 * input's thread from its socket. */
#pragma once

#include "station/station.h"

/* Where packets go. After a failure, nothing more is written. All zeros discards them. */
typedef struct {
    qcrx_status (*write)(void *context, const qcrx_packet *packet);
    qcrx_status (*flush)(void *context);      /* Optional: called whenever no further packet is ready. */
    uint64_t (*count_dropped)(void *context); /* Optional: packets taken so far, but not delivered. */
    void *context;
} packet_output;

typedef struct packet_pump packet_pump;

qcrx_status packet_pump_start(packet_pump **out, station *from, packet_output output);

/* From the thread that pushes: flushes the receiver, waits until its last packet is out, and frees the pump.
 * It does not wait once the station is abandoned. If the receiver or the output failed on the way, so does
 * this. Accepts NULL. */
qcrx_status packet_pump_finish(packet_pump *pump);
