/* An output for each carrier of a band. A file is made at its carrier's first packet, and closed while the
 * carrier is off the air. An output that stalls or fails loses its own packets, and no other carrier's.
 *
 * One thread at a time writes, flushes or finishes. Any thread may ask for a report. */
#pragma once

#include "io/sink/sink.h"
#include "qcrx/receiver.h"
#include "station/output_names.h"

typedef struct band_outputs band_outputs;

typedef struct {
    output_naming naming;
    sink_options sink; /* Its endpoint is not used. */
    bool joins_packets;
    bool is_live; /* The samples cannot wait, so an output that is too slow loses packets too. */

    /* Where a carrier is, and whether it is on the air. */
    qcrx_receiver_status (*get_carrier_status)(void *context, size_t index);
    void *context;
} band_outputs_setup;

/* Keeps the setup's pointers. Opens the sockets that can be named already, and no file. Destroy *out even if
 * this fails. */
qcrx_status band_outputs_create(band_outputs **out, const band_outputs_setup *setup);
void band_outputs_destroy(band_outputs *outputs); /* Accepts NULL. */

qcrx_status band_outputs_write(band_outputs *outputs, const qcrx_packet *packet); /* Fails only for memory. */
void band_outputs_flush(band_outputs *outputs); /* Call it whenever no packet is ready. */

/* Waits for the consumers that still take packets, and closes everything. Fails if any output has. */
qcrx_status band_outputs_finish(band_outputs *outputs);

typedef struct {
    const char *name; /* NULL until it has one. Valid as long as the outputs. */
    uint64_t n_packets_undelivered;
} output_report;

output_report band_outputs_report(band_outputs *outputs, size_t carrier);
uint64_t band_outputs_count_undelivered(band_outputs *outputs); /* Of all carriers. */
