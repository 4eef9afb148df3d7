/* The threads that run the parallel stages of every receiver in a context, first come, first served.
 * A task never waits, so no receiver can hold a worker up. */
#pragma once

#include "rx/open_waveform.h"

typedef struct worker_pool worker_pool;
typedef struct pool_member pool_member; /* One receiver's place in the pool. */

/* What a task may use while it runs. Each member has one for each worker. */
typedef struct {
    void *scratch;          /* The waveform's. */
    float complex *samples; /* Room for the largest block. */
} workbench;

/* Its owner keeps it alive until it begins to run. */
typedef struct task {
    void (*run)(void *argument, const workbench *bench);
    void *argument;
    pool_member *member; /* These two are the pool's own. */
    struct task *next;
} task;

qcrx_status worker_pool_create(worker_pool **out, unsigned n_workers);
void worker_pool_destroy(worker_pool *pool); /* After every member has left. Accepts NULL. */

qcrx_status worker_pool_join(pool_member **out, worker_pool *pool, const open_waveform *wave);
void worker_pool_leave(pool_member *member); /* Waits until its tasks have returned. Accepts NULL. */

void worker_pool_add(pool_member *member, task *work);
void worker_pool_add_urgent(pool_member *member, task *work); /* Ahead of all that are not urgent. */

/* The same, but wakes no worker, which costs more than a brief task does. One that wakes must follow soon. */
void worker_pool_add_quietly(pool_member *member, task *work);

/* Takes an urgent task back, unless it has begun. Returns whether it did. */
bool worker_pool_withdraw(task *work);
