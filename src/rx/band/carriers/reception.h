/* One spell of receiving one of a band's carriers: its subband, and the receiver that this feeds.
 *
 * The band's own thread opens it, feeds it and ends it. The puller takes its packets, and then destroys it.
 */
#pragma once

#include <stdatomic.h>

#include "rx/band/filter_bank.h"
#include "rx/pipeline/carrier_receiver.h"

/* What all the receptions of a band share. */
typedef struct {
    band_grid grid;
    receiver_context *context;
    card *gpu;                /* NULL unless the subbands are cut there. */
    receiver_options options; /* The band's, but that `owner` holds the bells for its receptions to ring. */
} reception_setup;

typedef struct {
    size_t carrier; /* Its index. */
    double frequency_hz, flat_hz;
    double seen_symbol_rate_hz; /* 0 if the spectrum has not shown it. */
    uint64_t first_hop, first_sample;
} reception_plan;

typedef struct reception {
    const reception_setup *setup;
    reception_plan plan;
    receiver *rx;
    subband *subband;

    /* The band's thread's. */
    uint64_t next_hop, n_outputs;
    subband_feed feed;
    atomic_bool has_ended;                            /* That thread has let go of it. */
    atomic_uint_least64_t cut_sample;                 /* Packets from here on are its successor's, */
    atomic_uint_least64_t n_packets_cut, n_bytes_cut; /* and the puller leaves them out. */

    struct reception *next;      /* The roster's: the same carrier's later one. */
    bool is_oldest, has_run_dry; /* The puller's. When it is dry, nothing more will come out. */
} reception;

qcrx_status reception_open(reception **out, const reception_setup *setup, const reception_plan *plan);
void reception_destroy(reception *self); /* Accepts NULL. */

/* Prepares `feed` for its hops before `end_hop`. False if the receiver has no room yet. */
bool reception_claim(reception *self, uint64_t end_hop, uint64_t end_sample);
void reception_commit(reception *self, uint64_t end_hop);
void reception_end(reception *self); /* After this it may vanish at any time. */

/* The band's sample that a sample of the subband lies at. */
uint64_t reception_band_sample(const reception *self, uint64_t sample);
