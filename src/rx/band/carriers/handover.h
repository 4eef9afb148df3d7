/* What a band's own thread and its puller share. The first passes on each reception as it opens it, and a
 * mark at the end of each signal, so that the puller meets them in that order. */
#pragma once

#include "base/first_failure.h"
#include "rx/band/carriers/roster.h"

enum { MAX_RECEPTIONS = 2 * MAX_CARRIERS }; /* Those that have ended but are not yet dry included. */

typedef struct {
    reception *opened;     /* NULL for a mark. */
    uint64_t n_runs_ended; /* For a mark. */
} handover_item;

/* A plain receiver that gets the same samples as the band. */
typedef struct {
    receiver *plain;
    atomic_bool has_lost;     /* Until then the band takes only carriers that are too narrow for it. */
    atomic_bool is_contested; /* The band has taken one. */
} band_rival;

typedef struct {
    reception_setup setup;
    roster *roster;
    scoreboard *board;
    doorbell has_room; /* In a reception or here, for the band's thread. */
    first_failure failure;
    atomic_bool is_abandoned;
    atomic_bool has_finished; /* The band's thread has passed on its last item. */
    band_rival *rival;        /* NULL if it has none. */

    handover_item items[MAX_RECEPTIONS];
    atomic_uint_least64_t n_passed, n_taken;
    atomic_size_t n_unretired; /* Items passed on, and not yet done with. */
} handover;

static inline bool handover_has_given_up(const handover *self)
{
    return self->is_abandoned || has_failed(&self->failure);
}

/* For the band's thread. Waiting gives false if the band has given up. */
bool handover_wait(handover *self);
bool handover_wait_for_place(handover *self);
void handover_pass(handover *self, handover_item item); /* Once it has a place. */

/* For the puller. */
const handover_item *handover_peek(handover *self); /* NULL if there is none. */
void handover_take(handover *self);
void handover_retire(handover *self, reception *dry); /* NULL for a mark. */
