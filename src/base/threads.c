#include "base/threads.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "base/arith.h"
#include "base/error.h"

qcrx_status thread_start(thread *t, const char *name, void *(*run)(void *), void *argument)
{
    static const int self_caused[] = {SIGABRT, SIGBUS,  SIGFPE,  SIGILL,  SIGPIPE, SIGSEGV,
                                      SIGSYS,  SIGTRAP, SIGTTIN, SIGTTOU, SIGXFSZ};
    sigset_t from_outside, callers;
    sigfillset(&from_outside);
    for (size_t i = 0; i < COUNT_OF(self_caused); i++)
        sigdelset(&from_outside, self_caused[i]);
    pthread_sigmask(SIG_BLOCK, &from_outside, &callers);
    const int error = pthread_create(&t->handle, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (error)
        return FAIL(QCRX_ERR_SYSTEM, "cannot start a thread: %s", strerror(error));
    pthread_setname_np(t->handle, name);
    t->running = true;
    return QCRX_OK;
}

void thread_join(thread *t)
{
    if (t->running)
        pthread_join(t->handle, NULL);
    t->running = false;
}

void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline_s)
{
    struct timespec deadline = {.tv_sec = (time_t)deadline_s};
    deadline.tv_nsec = (long)((deadline_s - (double)deadline.tv_sec) * 1e9);
    return pthread_cond_timedwait(condition, lock, &deadline) == 0;
}

void semaphore_wait(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        ;
}
