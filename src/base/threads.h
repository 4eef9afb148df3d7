/* POSIX threads, as the pipeline and the decoders use them. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

#include "qcrx/status.h"

/* All zeros is a thread that has not started. */
typedef struct {
    pthread_t handle;
    bool running;
} thread;

/* The thread takes only the signals that it causes: the rest belong to the program's own threads. `name`, of
 * at most 15 characters, shows in top. */
qcrx_status thread_start(thread *t, const char *name, void *(*run)(void *), void *argument);
void thread_join(thread *t); /* Does nothing unless it is running. */

/* Deadlines are on clock_now_s's clock. The wait returns false once the deadline has passed. */
void condition_init(pthread_cond_t *condition);
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline_s);

void semaphore_wait(sem_t *semaphore);
