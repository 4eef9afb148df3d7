#include "rx/pipeline/threads/worker_pool.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/threads.h"

typedef struct {
    worker_pool *pool;
    thread thread;
} worker;

typedef struct {
    task *first, *last;
} task_list;

struct worker_pool {
    pthread_mutex_t lock;
    pthread_cond_t has_task, member_is_done;
    task_list urgent, other;
    bool closed;
    unsigned n_workers;
    worker workers[];
};

struct pool_member {
    worker_pool *pool;
    const open_waveform *wave;
    size_t n_unfinished; /* Under the pool's lock. */
    workbench benches[];
};

/* Called with the lock held; drops it while the task runs. */
static void run_first_task(worker_pool *pool, task_list *list, size_t worker_index)
{
    const task work = *list->first;
    list->first = work.next;
    pthread_mutex_unlock(&pool->lock);
    work.run(work.argument, &work.member->benches[worker_index]);
    pthread_mutex_lock(&pool->lock);
    if (--work.member->n_unfinished == 0)
        pthread_cond_broadcast(&pool->member_is_done);
}

static void *work_until_closed(void *argument)
{
    const worker *self = argument;
    worker_pool *pool = self->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closed) {
        task_list *list = pool->urgent.first ? &pool->urgent : &pool->other;
        if (list->first)
            run_first_task(pool, list, (size_t)(self - pool->workers));
        else
            pthread_cond_wait(&pool->has_task, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static qcrx_status start_workers(worker_pool *pool)
{
    for (worker *each = pool->workers; each < pool->workers + pool->n_workers; each++) {
        each->pool = pool;
        TRY(thread_start(&each->thread, "qcrx-worker", work_until_closed, each));
    }
    return QCRX_OK;
}

qcrx_status worker_pool_create(worker_pool **out, unsigned n_workers)
{
    worker_pool *pool = calloc(1, sizeof *pool + n_workers * sizeof(worker));
    if (!pool)
        return FAIL_OUT_OF_MEMORY();
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_task, NULL);
    pthread_cond_init(&pool->member_is_done, NULL);
    pool->n_workers = n_workers;
    const qcrx_status status = start_workers(pool);
    if (status == QCRX_OK)
        *out = pool;
    else
        worker_pool_destroy(pool);
    return status;
}

void worker_pool_destroy(worker_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closed = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->has_task);
    for (unsigned i = 0; i < pool->n_workers; i++)
        thread_join(&pool->workers[i].thread);
    pthread_cond_destroy(&pool->member_is_done);
    pthread_cond_destroy(&pool->has_task);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

qcrx_status worker_pool_join(pool_member **out, worker_pool *pool, const open_waveform *wave)
{
    pool_member *member = calloc(1, sizeof *member + pool->n_workers * sizeof(workbench));
    if (!member)
        return FAIL_OUT_OF_MEMORY();
    member->pool = pool;
    member->wave = wave;
    for (workbench *bench = member->benches; bench < member->benches + pool->n_workers; bench++) {
        bench->scratch = wave->stages->create_scratch(wave->state);
        bench->samples = malloc(wave->layout.max_block_samples * sizeof *bench->samples);
        if (!bench->scratch || !bench->samples) {
            worker_pool_leave(member);
            return FAIL_OUT_OF_MEMORY();
        }
    }
    *out = member;
    return QCRX_OK;
}

void worker_pool_leave(pool_member *member)
{
    if (!member)
        return;
    worker_pool *pool = member->pool;
    pthread_mutex_lock(&pool->lock);
    while (member->n_unfinished > 0)
        pthread_cond_wait(&pool->member_is_done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    for (workbench *bench = member->benches; bench < member->benches + pool->n_workers; bench++) {
        if (bench->scratch)
            member->wave->stages->destroy_scratch(bench->scratch);
        free(bench->samples);
    }
    free(member);
}

static void append(pool_member *member, task_list *list, task *work)
{
    worker_pool *pool = member->pool;
    work->member = member;
    pthread_mutex_lock(&pool->lock);
    member->n_unfinished++;
    work->next = NULL;
    if (list->first)
        list->last->next = work;
    else
        list->first = work;
    list->last = work;
    pthread_mutex_unlock(&pool->lock);
}

void worker_pool_add(pool_member *member, task *work)
{
    worker_pool *pool = member->pool;
    append(member, &pool->other, work);
    pthread_cond_signal(&pool->has_task);
}

void worker_pool_add_urgent(pool_member *member, task *work)
{
    worker_pool *pool = member->pool;
    append(member, &pool->urgent, work);
    pthread_cond_signal(&pool->has_task);
}

void worker_pool_add_quietly(pool_member *member, task *work)
{
    append(member, &member->pool->urgent, work);
}

bool worker_pool_withdraw(task *work)
{
    worker_pool *pool = work->member->pool;
    pthread_mutex_lock(&pool->lock);
    task **link = &pool->urgent.first, *before = NULL;
    for (; *link && *link != work; link = &before->next)
        before = *link;
    const bool is_waiting = *link;
    if (is_waiting) {
        *link = work->next;
        pool->urgent.last = work->next ? pool->urgent.last : before;
        work->member->n_unfinished--;
    }
    pthread_mutex_unlock(&pool->lock);
    return is_waiting;
}
