/* The pulling side of a band: takes packets from its receptions in turn, and retires those that have run dry.
 * Each carrier's packets keep their order, and it has one file header however often it comes back. */
#pragma once

#include "rx/band/carriers/handover.h"

/* Start from zeros, but for `shared`. */
typedef struct {
    handover *shared;
    reception *receptions[MAX_RECEPTIONS];
    size_t n_receptions;
    size_t turn, n_packets_in_turn;
    uint64_t n_runs_ended; /* All their packets have been given. */

    /* A header waits for its carrier's first packet, so that one which is not ours gives nothing. */
    uint8_t *header;
    size_t n_header_bytes;
    bool has_had_header[ROSTER_MAX_CARRIERS];
    received_packet held; /* The packet that follows a header just given. */
    bool holds_packet;
} collector;

void collector_release(collector *self);

/* False if none is ready. A reception that fails makes the band fail. */
bool collector_pull(collector *self, received_packet *packet, uint64_t max_runs_ended);

bool collector_has_work(collector *self);
bool collector_is_drained(collector *self); /* The band's thread has finished, and nothing is left. */
