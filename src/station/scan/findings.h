/* What a scan learns of each carrier in a band. */
#pragma once

#include <jansson.h>

#include "io/formats/recording.h"
#include "station/station.h"

enum { MAX_MODES_FOUND = 32, MODE_NAME_BYTES = sizeof((qcrx_receiver_status *)0)->mode };

typedef struct {
    char name[MODE_NAME_BYTES];
    uint64_t n_frames; /* Good ones. */
} mode_found;

typedef struct {
    size_t index;
    qcrx_receiver_status status;       /* At the end. */
    mode_found modes[MAX_MODES_FOUND]; /* The most frequent first. None if the carrier is not ours. */
    size_t n_modes;
    double needed_esn0_db;   /* By the most demanding of its modes; NaN with none. */
    uint64_t n_samples_away; /* Off the air, between its first start and its last stop. */
    uint64_t latest_frame_sample;
} carrier_found;

/* Start from {.from = ...}. */
typedef struct {
    const station *from;
    carrier_found *carriers; /* Once finished, from the lowest frequency up. */
    size_t n_carriers;
} scan_findings;

/* A packet_output's `write`, whose context is the findings. */
qcrx_status scan_findings_note_packet(void *context, const qcrx_packet *packet);

qcrx_status scan_findings_finish(scan_findings *findings, double sample_rate_hz); /* After the last packet. */
void scan_findings_free(scan_findings *findings);

/* The recording gives the sample rate and the centre frequency. NULL means out of memory. */
json_t *carrier_found_json(const carrier_found *carrier, const recording_info *recording);
