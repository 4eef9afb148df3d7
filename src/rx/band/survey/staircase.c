#include "rx/band/survey/staircase.h"

#include "base/cpu.h"

static const float LEAST_CONTRAST = 28;      /* Noise leaves a step in about one spectrum of a hundred. */
static const float LEAST_VARIANCE = 2.5e-5f; /* So no step is under 0.1 dB, however long the average. */

void staircase_lay_out(staircase *stairs, size_t n_bins, arena *memory)
{
    stairs->runs = arena_take(memory, n_bins, sizeof *stairs->runs);
    stairs->contrasts = arena_floats(memory, n_bins + 1);
}

static inline level_run joined(level_run a, level_run b)
{
    const float share = (float)b.n_bins / (float)(a.n_bins + b.n_bins);
    return (level_run){a.start, a.n_bins + b.n_bins, a.level + share * (b.level - a.level),
                       a.scatter + share * (b.scatter - a.scatter)};
}

/* The squared difference of two levels over its variance, were they one: a score test. */
static inline float contrast_of(level_run a, level_run b)
{
    const float level = joined(a, b).level, step = a.level - b.level;
    const float variance = variance_of_run(a.scatter, (float)a.n_bins) +
                           variance_of_run(b.scatter, (float)b.n_bins) + LEAST_VARIANCE;
    return step * step / (level * level * variance);
}

/* Contrast i is between runs i - 1 and i. */
VECTORISED static void measure_contrasts(const level_run *runs, long n_runs, float *restrict contrasts)
{
    contrasts[0] = contrasts[n_runs] = INFINITY;
    for (long i = 1; i < n_runs; i++)
        contrasts[i] = contrast_of(runs[i - 1], runs[i]);
}

/* Joins the pairs that differ by less than `limit`, and by no more than either does from its other
 * neighbour. Returns whether there were any. */
static bool join_pairs(staircase *stairs, float limit)
{
    level_run *runs = stairs->runs;
    const float *contrasts = stairs->contrasts;
    const long n_runs = stairs->n_runs;
    measure_contrasts(runs, n_runs, stairs->contrasts);
    long n_kept = 0;
    for (long i = 0; i < n_runs; i++) {
        const float contrast = contrasts[i + 1];
        if (contrast < limit && contrast <= contrasts[i] && contrast <= contrasts[i + 2]) {
            runs[n_kept++] = joined(runs[i], runs[i + 1]);
            i++;
        } else {
            runs[n_kept++] = runs[i];
        }
    }
    stairs->n_runs = n_kept;
    return n_kept < n_runs;
}

/* Bottom-up merging. The limit rises slowly, so that a weak step is judged only once the runs on both of its
 * sides have grown. Each pass joins about a third of the runs, so the cost is linear. */
void staircase_build(staircase *stairs, const band_spectrum *spectrum)
{
    stairs->spectrum = spectrum;
    level_run *runs = stairs->runs;
    for (int i = 0; i < spectrum->n_bins; i++)
        runs[i] = (level_run){i, 1, spectrum->levels[i], spectrum->scatters[i / SCATTER_BLOCK_BINS]};
    stairs->n_runs = spectrum->n_bins;
    float limit = 1;
    while (join_pairs(stairs, limit) || limit < LEAST_CONTRAST)
        limit = MIN(1.25f * limit, LEAST_CONTRAST);

    level_run last = runs[stairs->n_runs - 1];
    last.start -= (int)spectrum->n_bins;
    if (stairs->n_runs > 1 && contrast_of(last, runs[0]) < LEAST_CONTRAST) {
        runs[0] = joined(last, runs[0]);
        stairs->n_runs--;
    }
    stairs->lowest = 0;
    for (long i = 1; i < stairs->n_runs; i++)
        stairs->lowest = runs[i].level < runs[stairs->lowest].level ? i : stairs->lowest;
}
