/* A receiver at work between a source and a sink. One thread pushes samples into it (intake), another pulls
 * its packets and writes them out (packet_pump), and any other may report on it. */
#pragma once

#include <stdatomic.h>

#include "base/first_failure.h"
#include "base/log.h"
#include "qcrx/receiver.h"
#include "station/band_outputs.h"

/* Start from zeros. */
typedef struct {
    qcrx_receiver *rx;
    const atomic_bool *abandon; /* Once set, nobody waits for what is queued. May be NULL. */
    bool is_band;               /* The receiver was given `carriers`. */
    band_outputs *outputs;      /* A band's, unless its packets are thrown away. */
    first_failure output_failure;
    atomic_uint_least64_t n_packets_undelivered; /* Pulled, but dropped or refused by the output. */
} station;

typedef struct {
    qcrx_receiver_status receiver;
    uint64_t n_packets_undelivered;
    const char *output; /* Of one carrier of a band, once it has one. */
} station_status;

station_status station_get_status(const station *self);
station_status station_get_carrier_status(const station *self, size_t index); /* Below n_carriers. */
bool station_is_abandoned(const station *self);

/* Passes on the receiver's unread messages. */
void station_log_messages(const station *self, const logger *log);
