#pragma once

#include <time.h>

static inline double clock_read_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Seconds on a clock that never steps. */
static inline double clock_now_s(void)
{
    return clock_read_s(CLOCK_MONOTONIC);
}
