/* Symbol timing against time, smoothed from the segments' noisy vectors of band_edge.h.
 *
 * It averages vectors and closes no loop, so it needs no time to pull in, and noise or silence cannot drag
 * it away. The window is as long as the noise demands, and never spans a jump, as lost samples cause. */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TIMING_MAX_WINDOW = 640, /* Segments. */
    TIMING_HISTORY = 2048,   /* Segments that can still be asked about, windows included. */
    TIMING_JUMP_ANGLES = 8,
};

typedef struct {
    double complex total; /* Of all the vectors before this segment's, each turned back by its `expected`. */
    double expected;      /* The timing that the clock's rate alone gives, in cycles. */
    uint64_t last_jump;   /* The latest segment up to this one at which the timing jumped. */
} timing_entry;

typedef struct {
    float sum[TIMING_JUMP_ANGLES]; /* For a jump by each angle, as a log-likelihood ratio, */
    float age[TIMING_JUMP_ANGLES]; /* and over how many segments it has grown. */
} jump_evidence;

typedef struct {
    uint64_t n_segments;
    timing_entry history[TIMING_HISTORY];
    size_t window, min_window; /* Segments. */

    double slope;           /* Cycles a segment. */
    uint64_t stretch_start; /* The slope is corrected from one stretch to the next. */
    double complex last_stretch;

    double length, length_variance, angle_variance; /* Of one vector, along and across the mean. */
    jump_evidence evidence;
    unsigned n_recent_jumps; /* In a row, each within a few windows of the last. */
} timing_curve;

/* `slope` is the clock's error as far as known: how much later each symbol comes, in periods. */
void timing_curve_start(timing_curve *curve, double rolloff, double slope);
void timing_curve_add(timing_curve *curve, const float complex *vectors, size_t n_vectors);

/* True if it jumps again and again, as it does when the symbol rate has changed. */
bool timing_curve_is_slipping(const timing_curve *curve);

/* The timing in the middle of each segment from `first` on, in periods and modulo 1, from all that has been
 * added. */
void timing_curve_read(const timing_curve *curve, uint64_t first, size_t n_segments, float *timing);
