/* Copies samples into a pinned ring. One core's memcpy is slower than the card, and would first read all that
 * it overwrites. So the stores pass the cache by, and workers take shares of a long copy. */
#pragma once

#include "rx/pipeline/context.h"
#include "rx/pipeline/status/scoreboard.h"

void bulk_copy(void *to, const void *from, size_t n_bytes, const context_member *member, scoreboard *board);
