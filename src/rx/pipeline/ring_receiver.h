/* The pushing side of a receiver whose samples wait in a ring of its own, with their counts and the account
 * of flushes. Its functions serve as those of a receiver_kind. */
#pragma once

#include "rx/pipeline/receiver_kind.h"

/* The start of such a kind's own type. */
typedef struct {
    receiver base;
    sample_ring *ring; /* The kind makes it, and ring_receiver_release destroys it. */
    scoreboard board;
    bool is_in_gap;                         /* The pushing thread's. */
    atomic_uint_least64_t flush_after_runs; /* PULLED_FLUSH is due when this many runs have ended. */
    double started_s, finished_s;           /* Under the scoreboard's lock; NaN until they apply. */
    bool is_flushed;                        /* Likewise. No sample has come since the latest flush. */
} ring_receiver;

void ring_receiver_init(ring_receiver *self, const receiver_kind *kind, const receiver_options *options);
void ring_receiver_release(ring_receiver *self);

void *ring_receiver_room(receiver *rx, size_t *max_samples);
void ring_receiver_commit(receiver *rx, size_t n_samples);
void ring_receiver_mark_gap(receiver *rx, uint64_t n_lost);
void ring_receiver_end_signal(receiver *rx);
void ring_receiver_flush(receiver *rx);
bool ring_receiver_has_room(receiver *rx);

/* For the puller, which has given all the packets of this many runs. */
bool ring_receiver_is_flush_due(const ring_receiver *self, uint64_t n_runs_ended);
bool ring_receiver_take_flush(ring_receiver *self, uint64_t n_runs_ended); /* False if it is not due. */

void ring_receiver_get_status(ring_receiver *self, receiver_status *status); /* All but the frames queued. */
