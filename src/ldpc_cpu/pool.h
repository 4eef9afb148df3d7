/* Threads that share out the items of the batches in flight, oldest batch first. */
#pragma once

#include "qcrx/decoder.h"

typedef struct ldpc_pool ldpc_pool;

/* A thread first takes a share, and then works on it. `thread` is below n_threads. */
typedef struct {
    /* With the pool locked: notes the next few items of the slot's batch as the thread's, and says how many.
     */
    size_t (*take)(void *context, unsigned thread, unsigned slot, size_t n_left);
    void (*work)(void *context, unsigned thread);
    void *context;
} ldpc_pool_client;

/* The caller of ldpc_pool_wait counts as a thread, so a pool of one starts none. */
qcrx_status ldpc_pool_create(ldpc_pool **out, unsigned n_threads, ldpc_pool_client client);
void ldpc_pool_destroy(ldpc_pool *pool); /* No batch may be in flight. Accepts NULL. */

void ldpc_pool_submit(ldpc_pool *pool, unsigned slot, size_t n_items);
void ldpc_pool_wait(ldpc_pool *pool, unsigned slot);

/* In place of a wait for the oldest batch: whether it is done. A pool of one thread first does one share of
 * it. */
bool ldpc_pool_poll(ldpc_pool *pool, unsigned slot);
