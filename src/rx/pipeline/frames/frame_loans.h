/* What frames of varying size borrow until they are recycled: codewords, memory and the input's samples.
 * Frames are recycled in the order that they were emitted, so each pool is a ring.
 *
 * One thread tracks and one pulls. While the first waits here, its frames do not wait for a batch to fill. */
#pragma once

#include "rx/pipeline/batches/batcher.h"

typedef struct frame_loans frame_loans;

typedef struct {
    uint64_t codewords, bytes;
} pool_amounts;

/* NULL means out of memory. */
frame_loans *frame_loans_create(size_t n_frames, pool_amounts capacity, batcher_member *member);
void frame_loans_destroy(frame_loans *self); /* Accepts NULL. */

/* For track. Waits for so much in a row from each pool, and returns where that starts. `position` is the
 * scheduler's. */
pool_amounts frame_loans_take(frame_loans *self, pool_amounts wanted, uint64_t position);

/* For track. Waits until no frame is left that was emitted before this position. */
void frame_loans_await(frame_loans *self, uint64_t position);

/* For the puller. */
void frame_loans_return_oldest(frame_loans *self);
