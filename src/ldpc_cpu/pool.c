#include "ldpc_cpu/pool.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/threads.h"

typedef struct {
    size_t n_untaken, n_unfinished;
    uint64_t arrival;
} job;

typedef struct {
    ldpc_pool *pool;
    thread thread;
} worker;

struct ldpc_pool {
    ldpc_pool_client client;

    pthread_mutex_t lock;
    pthread_cond_t submitted, finished;
    job jobs[QCRX_MAX_IN_FLIGHT];
    uint64_t n_arrivals;
    bool stopping;

    unsigned n_workers;
    worker workers[];
};

/* Called with the lock held; drops it while working. */
static void do_share(ldpc_pool *pool, job *from, unsigned thread_index)
{
    const ldpc_pool_client *client = &pool->client;
    const size_t n_taken = client->take(client->context, thread_index, from - pool->jobs, from->n_untaken);
    from->n_untaken -= n_taken;
    pthread_mutex_unlock(&pool->lock);
    client->work(client->context, thread_index);
    pthread_mutex_lock(&pool->lock);
    from->n_unfinished -= n_taken;
    if (from->n_unfinished == 0)
        pthread_cond_signal(&pool->finished);
}

static job *oldest_open_job(ldpc_pool *pool)
{
    job *oldest = NULL;
    for (job *candidate = pool->jobs; candidate < pool->jobs + QCRX_MAX_IN_FLIGHT; candidate++)
        if (candidate->n_untaken > 0 && (!oldest || candidate->arrival < oldest->arrival))
            oldest = candidate;
    return oldest;
}

static void *run_worker(void *argument)
{
    const worker *self = argument;
    ldpc_pool *pool = self->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        job *open = oldest_open_job(pool);
        if (open)
            do_share(pool, open, 1 + (unsigned)(self - pool->workers));
        else
            pthread_cond_wait(&pool->submitted, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static qcrx_status start_workers(ldpc_pool *pool)
{
    for (worker *next = pool->workers; next < pool->workers + pool->n_workers; next++) {
        next->pool = pool;
        TRY(thread_start(&next->thread, "qcrx-decode", run_worker, next));
    }
    return QCRX_OK;
}

qcrx_status ldpc_pool_create(ldpc_pool **out, unsigned n_threads, ldpc_pool_client client)
{
    const unsigned n_workers = n_threads - 1;
    ldpc_pool *pool = calloc(1, sizeof *pool + n_workers * sizeof(worker));
    if (!pool)
        return FAIL_OUT_OF_MEMORY();
    pool->client = client;
    pool->n_workers = n_workers;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->submitted, NULL);
    pthread_cond_init(&pool->finished, NULL);
    const qcrx_status status = start_workers(pool);
    if (status != QCRX_OK) {
        ldpc_pool_destroy(pool);
        return status;
    }
    *out = pool;
    return QCRX_OK;
}

void ldpc_pool_destroy(ldpc_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->submitted);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->n_workers; i++)
        thread_join(&pool->workers[i].thread);
    pthread_cond_destroy(&pool->finished);
    pthread_cond_destroy(&pool->submitted);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void ldpc_pool_submit(ldpc_pool *pool, unsigned slot, size_t n_items)
{
    pthread_mutex_lock(&pool->lock);
    pool->jobs[slot] = (job){n_items, n_items, pool->n_arrivals++};
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < MIN(n_items, pool->n_workers); i++)
        pthread_cond_signal(&pool->submitted);
}

void ldpc_pool_wait(ldpc_pool *pool, unsigned slot)
{
    const job *awaited = &pool->jobs[slot];
    pthread_mutex_lock(&pool->lock);
    while (awaited->n_unfinished > 0) {
        job *open = oldest_open_job(pool);
        if (open)
            do_share(pool, open, 0);
        else
            pthread_cond_wait(&pool->finished, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}

bool ldpc_pool_poll(ldpc_pool *pool, unsigned slot)
{
    job *awaited = &pool->jobs[slot];
    pthread_mutex_lock(&pool->lock);
    if (pool->n_workers == 0 && awaited->n_untaken > 0)
        do_share(pool, awaited, 0);
    const bool is_done = awaited->n_unfinished == 0;
    pthread_mutex_unlock(&pool->lock);
    return is_done;
}
