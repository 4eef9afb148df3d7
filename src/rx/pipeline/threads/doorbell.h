/* Wakes the one thread that waits for news: an auto-reset event. A ring is kept until the next wait, so
 *
 *     while (!is_ready() && doorbell_wait(bell, deadline_s))
 *         ;
 *
 * misses nothing, and is_ready may take whatever locks it likes. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct doorbell {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_bool has_rung;
    struct doorbell *relay;
} doorbell;

/* `relay` is NULL, or rings whenever this one does, so that a thread can wait for either of two. */
void doorbell_init(doorbell *bell, doorbell *relay);
void doorbell_release(doorbell *bell);

void doorbell_ring(doorbell *bell);

/* False once the deadline, on clock_now_s's clock, has passed. 0 never waits, and INFINITY never gives up. */
bool doorbell_wait(doorbell *bell, double deadline_s);
