/* Decides when a reception is to end: as its carrier stops, pauses, moves away or is replaced. */
#pragma once

#include "rx/band/carriers/lineup.h"

typedef struct {
    lineup *lineup;
    sighting candidates[SURVEY_MAX_CARRIERS];
    bool has_spare_index;
    size_t spare_index; /* What had it was the radio's empty passband. */
} succession;

/* A carrier that the spectrum no longer shows is kept a while, and for as long as its receiver stays locked.
 * But a listed place goes at once to whatever starts there, whose first frames may lie in what the other was
 * fed. */
void succession_drop_stopped(succession *self, const sighting *sightings, size_t n_sightings);

/* A receiver seeks a lost carrier only near where it was, so one that has moved needs another. */
void succession_drop_strayed(succession *self);

/* Ends the receptions that would otherwise go on to another's signal. */
void succession_drop_replaced(succession *self, const sighting *sightings, size_t n_sightings);

/* Leaves out those that are paused or replaced, and not followed. Returns the number of `candidates`. */
size_t succession_list_candidates(succession *self, const sighting *sightings, size_t n_sightings);
