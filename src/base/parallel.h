/* Shares out work that is long enough to start threads for. */
#pragma once

#include <stddef.h>

/* Calls `work` once for each item, on up to `n_threads` threads, the caller's among them, and waits. */
void parallel_for(size_t n_items, unsigned n_threads, void (*work)(void *context, size_t item),
                  void *context);
