/* A spectrum as a staircase: runs of bins whose levels differ by more than chance would make them. */
#pragma once

#include "rx/band/survey/spectrum.h"

typedef struct {
    int start, n_bins;
    float level, scatter;
} level_run;

typedef struct {
    const band_spectrum *spectrum;
    level_run *runs;
    long n_runs, lowest;
    float *contrasts; /* Work space. */
} staircase;

void staircase_lay_out(staircase *stairs, size_t n_bins, arena *memory);

void staircase_build(staircase *stairs, const band_spectrum *spectrum);

/* The runs repeat, as the spectrum does. Run 0 is the lowest. */
static inline level_run run_at(const staircase *stairs, long index)
{
    long n_turns = 0;
    for (index += stairs->lowest; index < 0; index += stairs->n_runs)
        n_turns--;
    for (; index >= stairs->n_runs; index -= stairs->n_runs)
        n_turns++;
    level_run run = stairs->runs[index];
    run.start += (int)(n_turns * stairs->spectrum->n_bins);
    return run;
}

/* Its upper end for a `direction` of 1, and its lower for -1. */
static inline int end_of_run(level_run run, int direction)
{
    return direction > 0 ? run.start + run.n_bins : run.start;
}
