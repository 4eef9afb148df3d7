#include "sim/timings.h"

#include <stdlib.h>

#include "base/arith.h"

bool timings_want_more(const timings *times, double seconds)
{
    return times->count < MAX_TIMINGS && (times->total_s < seconds || times->count < MIN_TIMINGS);
}

void timings_add(timings *times, double seconds)
{
    times->each_s[times->count++] = seconds;
    times->total_s += seconds;
}

static int compare_times(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double timings_percentile(timings *times, unsigned percent)
{
    qsort(times->each_s, times->count, sizeof *times->each_s, compare_times);
    return times->each_s[divide_up(percent * times->count, 100) - 1];
}
