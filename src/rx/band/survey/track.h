/* One carrier as it is followed in time: the mean of what the spectra have shown of it. */
#pragma once

#include "rx/band/survey/hump.h"

/* What any spectrum shows at a known place, even one in which no hump is found there. */
typedef struct {
    double log_power;      /* Of its weakest quarter, */
    double log_share;      /* and of that over the quietest part of the band. */
    double drops[N_SIDES]; /* From that to each flank, as the logarithm of their ratio. */
} track_profile;

typedef enum { TRACK_ON, TRACK_SILENT, TRACK_RETURNING } track_state;

typedef struct {
    uint64_t id, first_step, last_step;
    double centre, width; /* In bins. The centre is within the first turn. */
    double rolloff, esn0;
    double flank_bins[N_SIDES];
    track_profile profile;
    double n_scans; /* Behind these means. A long average counts as several. */

    uint64_t seen_step;
    uint64_t expiry_step; /* It is given up then, unless it is seen again. */
    unsigned n_doubts;    /* Scans in a row that spoke against it. */
    bool is_seen;         /* In this scan. */

    track_state state;
    uint64_t silent_step, resumed_step; /* Where its latest pause began and ended. */
} carrier_track;

typedef struct {
    bool has_faded;
    int n_lost_edges;
    bool is_evident; /* Whether both edges are clearly there. */
} track_change;

/* Whether a hump is this carrier again. */
bool track_matches(const carrier_track *track, const hump *h, long n_bins);

/* Adds a hump to the means. For a track that is all zeros, it starts them. */
void track_update(carrier_track *track, const band_spectrum *spectrum, const hump *h, double n_scans);

/* What has clearly changed, or stayed, at the track's place. */
track_change track_check(const carrier_track *track, const band_spectrum *spectrum);

/* Whether the track's top clearly goes on past one of its edges, where a valley should be. */
bool track_is_buried(const carrier_track *track, const band_spectrum *spectrum);
