/* Finds where an L-STF may start, by the correlation of samples one period apart (Schmidl and Cox, 1997).
 *
 * The sum covers the whole field, and the threshold is low enough for the weakest frame that can be decoded.
 * A tone correlates as well, but goes on doing so, and what follows the field is held against it.
 * The last three periods are enough if they are clear: the others may lie under the end of a stronger frame.
 */
#pragma once

#include <complex.h>
#include <stddef.h>

enum {
    STF_PERIOD = 16,
    STF_LEAST_SPACING = 6 * STF_PERIOD, /* Between candidates. */
    STF_READS_BEFORE = STF_LEAST_SPACING,
    STF_READS_AFTER = 36 * STF_PERIOD,
};

typedef struct {
    long start;       /* Within a few periods. */
    float strength;   /* Grows with its energy and its clarity. */
    double frequency; /* In cycles a sample, within +-1/32. */
} stf_candidate;

typedef struct stf_detector stf_detector; /* Work space for one thread. */

stf_detector *stf_detector_create(size_t max_samples); /* NULL means out of memory. */
void stf_detector_destroy(stf_detector *self);         /* Accepts NULL. */

/* Lists the candidates that start among these samples, and returns how many. */
size_t stf_detect(stf_detector *self, const float complex *samples, size_t n_samples, stf_candidate *found);

static inline size_t stf_max_candidates(size_t n_samples)
{
    return n_samples / STF_LEAST_SPACING + 1;
}
