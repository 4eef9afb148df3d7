/* Threads that share out the frames of the batches in flight, oldest batch first. */
#pragma once

#include "ldpc/backend.h"

typedef struct ldpc_pool ldpc_pool;

/* Decodes a few frames. No two calls at once have the same `thread`, which is below n_threads. */
typedef void ldpc_pool_work(void *context, unsigned thread, const qcrx_batch *frames);

/* The caller of ldpc_pool_wait counts as a thread, so a pool of one starts none. `setup` outlives it. */
qcrx_status ldpc_pool_create(ldpc_pool **out, const ldpc_setup *setup, ldpc_pool_work *work, void *context);
void ldpc_pool_destroy(ldpc_pool *pool); /* No batch may be in flight. Accepts NULL. */

void ldpc_pool_submit(ldpc_pool *pool, unsigned slot, const qcrx_batch *batch);
void ldpc_pool_wait(ldpc_pool *pool, unsigned slot);
