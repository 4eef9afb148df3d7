#include "rx/pipeline/threads/work_sharing.h"

#include "base/threads.h"

typedef struct {
    task task;
    void (*run)(void *job, size_t share, bool is_callers);
    void *job;
    size_t index;
    sem_t *done;
} share;

static void run_on_worker(void *argument, const workbench *bench)
{
    (void)bench;
    const share *part = argument;
    part->run(part->job, part->index, false);
    sem_post(part->done);
}

void share_work(pool_member *workers, size_t n_shares, void (*run)(void *job, size_t share, bool is_callers),
                void *job)
{
    share shares[MAX_SHARES];
    sem_t done;
    sem_init(&done, 0, 0);
    for (size_t i = 1; i < n_shares; i++) {
        shares[i] = (share){{.run = run_on_worker, .argument = &shares[i]}, run, job, i, &done};
        worker_pool_add_urgent(workers, &shares[i].task);
    }
    run(job, 0, true);
    size_t n_begun = 0;
    for (size_t i = n_shares; i-- > 1;) {
        if (worker_pool_withdraw(&shares[i].task))
            run(job, i, true);
        else
            n_begun++;
    }
    for (; n_begun > 0; n_begun--)
        semaphore_wait(&done);
    sem_destroy(&done);
}
