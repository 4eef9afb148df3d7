/* Decides which of the carriers that the survey shows are to be received: all, those listed, or the
 * strongest. */
#pragma once

#include "rx/band/carriers/succession.h"

enum {
    CHOOSING_STEPS = 3, /* The strongest is chosen this long after the first sighting, to let others show. */
    MAX_PASSED_OVER = 64,
};

typedef struct {
    lineup *lineup;
    succession succession;
    uint64_t signal_first_sample;
    bool has_received, has_complained;

    /* For the strongest. */
    unsigned n_steps_waited;
    bool is_confirmed;                     /* The one that it follows has locked. */
    uint64_t trial_end_sample;             /* It should have by then. */
    uint64_t passed_over[MAX_PASSED_OVER]; /* Ids of those that did not. */
    size_t n_passed_over;
} chooser;

/* Gives each carrier that has an index from the start its place in the roster. */
qcrx_status chooser_fill_roster(roster *carriers, const receiver_options *options);

/* False if the user gave all that there is to find. */
bool chooser_needs_survey(const receiver_options *options);

void chooser_begin_signal(chooser *self, lineup *followed);

/* After each step, and at the end of the signal until it opens no further reception. */
void chooser_step(chooser *self, const sighting *sightings, size_t n_sightings, bool is_last);
