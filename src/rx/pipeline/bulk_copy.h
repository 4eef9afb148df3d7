/* Copies samples into a pinned ring. One core's memcpy is slower than the card, and would first read all that
 * it overwrites. So the stores pass the cache by, and workers take shares of a long copy. */
#pragma once

#include "rx/pipeline/worker_pool.h"

void bulk_copy(void *to, const void *from, size_t n_bytes, pool_member *workers, unsigned n_workers);
