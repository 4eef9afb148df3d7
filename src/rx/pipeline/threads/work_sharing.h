/* Splits a job between the calling thread and the workers. */
#pragma once

#include "rx/pipeline/threads/worker_pool.h"

enum { MAX_SHARES = 16 };

/* Calls `run` once for each share, and waits. The workers may be busy for long, so the caller itself does
 * every share that none of them has begun. `is_callers` tells which thread it is. */
void share_work(pool_member *workers, size_t n_shares, void (*run)(void *job, size_t share, bool is_callers),
                void *job);
