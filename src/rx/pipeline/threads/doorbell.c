#include "rx/pipeline/threads/doorbell.h"

#include <stdint.h>

#include "base/threads.h"

static const double NEVER_S = INT32_MAX; /* 68 years, which any time_t holds. */

void doorbell_init(doorbell *bell, doorbell *relay)
{
    pthread_mutex_init(&bell->lock, NULL);
    condition_init(&bell->changed);
    atomic_init(&bell->has_rung, false);
    bell->relay = relay;
}

void doorbell_release(doorbell *bell)
{
    pthread_cond_destroy(&bell->changed);
    pthread_mutex_destroy(&bell->lock);
}

void doorbell_ring(doorbell *bell)
{
    for (; bell; bell = bell->relay) {
        if (atomic_exchange(&bell->has_rung, true))
            continue;
        /* Once the lock has been ours, the waiter either has seen the flag or is asleep. */
        pthread_mutex_lock(&bell->lock);
        pthread_mutex_unlock(&bell->lock);
        pthread_cond_signal(&bell->changed);
    }
}

bool doorbell_wait(doorbell *bell, double deadline_s)
{
    if (!(deadline_s > 0))
        return false;
    pthread_mutex_lock(&bell->lock);
    while (!bell->has_rung) {
        if (deadline_s >= NEVER_S)
            pthread_cond_wait(&bell->changed, &bell->lock);
        else if (!condition_wait_until(&bell->changed, &bell->lock, deadline_s))
            break;
    }
    pthread_mutex_unlock(&bell->lock);
    return atomic_exchange(&bell->has_rung, false);
}
