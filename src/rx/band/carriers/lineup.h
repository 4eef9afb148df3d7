/* The carriers that a band is following now, each with its reception, and the moves that change them. Only
 * the band's own thread uses it. */
#pragma once

#include "rx/band/carriers/handover.h"
#include "rx/band/survey/survey.h"

enum { TIMELINE_STEPS = 4 * SURVEY_MAX_DELAY_STEPS };

/* Where the band's thread is. */
typedef struct {
    uint64_t run_first;    /* Hop 0 starts at this sample. */
    uint64_t earliest_hop; /* That the ring still holds. */
    uint64_t sample;       /* The end of what has been transformed. */
    uint64_t n_steps;
    uint64_t step_starts[TIMELINE_STEPS]; /* Samples, by the step modulo their number. */
} timeline;

typedef struct {
    size_t carrier;       /* Its index. */
    reception *reception; /* NULL if it is only listed. */
    sighting seen;        /* The latest. Its id is UINT64_MAX if the carrier is taken on trust. */
    double first_symbol_rate;
    uint64_t first_sample, last_seen_sample;
    unsigned n_holds; /* For the chooser. */
    reception_plan plan;
    bool is_planned;       /* Its reception is still to be opened. */
    first_failure failure; /* To open it. */
} followed_carrier;

typedef struct {
    handover *shared;
    const timeline *time;
    followed_carrier carriers[SURVEY_MAX_CARRIERS];
    size_t n_carriers, n_receptions;
    uint64_t fed_until[ROSTER_MAX_CARRIERS]; /* By index: the sample at which its latest reception ended. */
    bool has_told_limit;
} lineup;

/* Whether two sightings are at about one place, and of about one width. */
bool look_alike(const sighting *a, const sighting *b);

/* Whether the centre of one lies within the other. */
bool lie_together(const sighting *a, const sighting *b);

/* Whether its width agrees with the symbol rate, if the user gave one. */
bool has_given_rate(const lineup *self, const sighting *seen);

/* Follows the carrier with this index, from the sighting's start if the ring still holds that, and receives
 * it if its rate may be right. There must be a free place. */
followed_carrier *lineup_add(lineup *self, size_t carrier, const sighting *seen);

/* The same for a carrier whose place and rate were given, from the start of the signal. */
void lineup_add_on_trust(lineup *self, size_t carrier, double frequency_hz);

/* Opens the receptions of those just added, side by side, as each may take many milliseconds. */
void lineup_open_planned(lineup *self);

/* After a step: finds each carrier's sighting, under its old id or a new one, and moves its subband along.
 * Those that have none go off the air, but stay in the lineup. */
void lineup_refresh(lineup *self, const sighting *sightings, size_t n_sightings);

bool lineup_follows(const lineup *self, const sighting *seen);
double lineup_unseen_s(const lineup *self, const followed_carrier *one);

/* Lets the reception run dry. The last carrier takes its place. */
void lineup_remove(lineup *self, followed_carrier *one);

/* The same for a carrier that is still sighted, but has left the air. With a successor, nothing more comes
 * out of it from that one's start on. */
void lineup_dismiss(lineup *self, followed_carrier *one, const sighting *successor);

typedef struct {
    bool is_locked, has_locked, has_lost_lock;
} lock_state;

/* Waits until its receiver has used all its samples, so that the answer depends on them alone. */
lock_state lineup_lock_of(lineup *self, const followed_carrier *one);
