#include "measure/ber/pool.h"

#include <stdlib.h>

#include "base/cpu.h"
#include "base/error.h"
#include "base/first_failure.h"
#include "base/queue.h"
#include "base/threads.h"
#include "ldpc/backend.h"
#include "measure/ber/worker.h"

/* A member goes into its own queue with a range, and comes back through the pool's with a report. */
typedef struct {
    ber_pool *pool;
    ber_worker worker;
    thread thread;
    queue *work;
    bool is_busy;
    ber_range range;
    ber_report *report; /* NULL after a failure. */
} pool_member;

struct ber_pool {
    queue *finished;
    first_failure failure;
    unsigned n_members, n_busy;
    pool_member members[BER_MAX_DEVICES];
};

static void *serve(void *argument)
{
    pool_member *member = argument;
    while (queue_pop(member->work)) {
        succeeds(&member->pool->failure, ber_worker_run(&member->worker, &member->range, &member->report));
        queue_push(member->pool->finished, member);
    }
    ber_worker_close(&member->worker);
    return NULL;
}

/* A short sweep might never reach a missing GPU. The first one is the decoder's to find, or to do without. */
static qcrx_status check_devices(const device_list *devices)
{
    for (uint32_t i = 0; i < devices->n_devices; i++)
        if (devices->index[i] > 0)
            TRY(ldpc_cuda_require_device(devices->index[i]));
    return QCRX_OK;
}

qcrx_status ber_pool_create(ber_pool **out, const ber_plan *plan, const logger *log)
{
    ber_pool *pool = *out = calloc(1, sizeof *pool);
    if (!pool)
        return FAIL_OUT_OF_MEMORY();
    TRY(check_devices(&plan->sweep.devices));
    const unsigned n_members = pool->n_members = ber_plan_count_workers(plan);
    pool->finished = queue_create(n_members);
    for (unsigned i = 0; i < n_members; i++) {
        pool_member *member = &pool->members[i];
        member->pool = pool;
        member->worker = (ber_worker){
            .plan = plan, .index = i, .n_threads = MAX(cpu_core_count() / n_members, 1), .log = *log};
        member->work = queue_create(1);
        if (!pool->finished || !member->work)
            return FAIL_OUT_OF_MEMORY();
        TRY(thread_start(&member->thread, "qcrx-ber", serve, member));
    }
    return QCRX_OK;
}

void ber_pool_destroy(ber_pool *pool)
{
    if (!pool)
        return;
    for (pool_member *member = pool->members; member < pool->members + pool->n_members; member++) {
        if (member->work)
            queue_close(member->work);
        thread_join(&member->thread);
        queue_destroy(member->work);
        free(member->report);
    }
    queue_destroy(pool->finished);
    free(pool);
}

static qcrx_status collect(ber_pool *pool, ber_sweep *sweep)
{
    pool_member *member = queue_pop(pool->finished);
    ber_report *report = member->report;
    member->report = NULL;
    member->is_busy = false;
    pool->n_busy--;
    return report ? ber_sweep_accept(sweep, report) : report_failure(&pool->failure);
}

qcrx_status ber_pool_advance(ber_pool *pool, ber_sweep *sweep)
{
    for (pool_member *member = pool->members; member < pool->members + pool->n_members; member++)
        if (!member->is_busy && ber_sweep_deal(sweep, pool->n_members, &member->range)) {
            member->is_busy = true;
            pool->n_busy++;
            queue_push(member->work, member);
        }
    return collect(pool, sweep);
}

qcrx_status ber_pool_drain(ber_pool *pool, ber_sweep *sweep)
{
    while (pool->n_busy > 0)
        TRY(collect(pool, sweep));
    return QCRX_OK;
}
