/* Decides from the humps of one scan after another which carriers have started, and which have stopped. */
#pragma once

#include "rx/band/survey/history.h"
#include "rx/band/survey/track.h"

typedef struct {
    const step_history *history;
    carrier_track tracks[SURVEY_MAX_CARRIERS]; /* From the lowest frequency up. */
    long n_tracks;
    uint64_t next_id;
    uint64_t *vacated_steps; /* For each block of bins: when a carrier there was last given up. */
    bool *is_known;          /* Work space: for each hump, whether it has a track. */
} carrier_tracker;

typedef struct {
    const band_spectrum *spectrum;
    const hump_list *found;
    size_t n_steps; /* In its average. */
    bool is_last;   /* Nothing is gained by waiting. */
} band_scan;

void tracker_lay_out(carrier_tracker *tracker, const step_history *history, const hump_list *found,
                     arena *memory);
void tracker_reset(carrier_tracker *tracker);

/* After each step, before any scan of it. */
void tracker_watch_pauses(carrier_tracker *tracker);

/* A scan of the recent steps. */
void tracker_follow(carrier_tracker *tracker, const band_scan *scan);

/* A scan of a longer average, which shows weaker carriers and narrower valleys, but also what has long gone.
 */
void tracker_review(carrier_tracker *tracker, const band_scan *scan, const band_spectrum *recent);
