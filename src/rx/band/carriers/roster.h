/* Every carrier that a band has had, with its receptions and the totals of those that are over. Any thread
 * may call these. */
#pragma once

#include "rx/band/carriers/reception.h"

enum { ROSTER_MAX_CARRIERS = 4096 };

/* What the spectrum last showed of a carrier. NaN is unknown. */
typedef struct {
    double frequency_hz, symbol_rate_hz, rolloff, esn0_db;
    bool is_on_air;
    uint64_t first_sample, last_sample; /* When it first started, and when it was last on the air. */
    uint64_t n_samples_away;            /* Off the air between those. */
} carrier_outline;

typedef struct roster roster;

roster *roster_create(void);       /* NULL means out of memory. */
void roster_destroy(roster *self); /* Its receptions too. Accepts NULL. */

size_t roster_count(roster *self);

/* Once it is full, a new carrier takes the place of one that has stopped and never locked. False if there is
 * none, or no memory. */
bool roster_add(roster *self, const carrier_outline *outline, size_t *index);
carrier_outline roster_outline(roster *self, size_t index);
void roster_update(roster *self, size_t index, const carrier_outline *outline);

/* Receptions leave a carrier in the order that they joined it. */
void roster_join(roster *self, reception *opened);
bool roster_is_oldest(roster *self, const reception *one);
void roster_retire(roster *self, reception *oldest); /* Keeps its totals, and destroys it. */

/* Counts are over all of a carrier's receptions, and samples are the band's. False past the last. */
bool roster_get_carrier(roster *self, size_t index, receiver_status *status);

/* Adds the counts of frames and packets, and what is queued of them. Locks and queues count if any has them.
 */
void add_counts(receiver_status *total, const receiver_status *part);
