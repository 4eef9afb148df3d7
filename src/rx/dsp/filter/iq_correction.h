/* Undoes what a radio adds to its samples: an arbitrary level, DC, and a mirror image from I/Q imbalance.
 *
 * Subtracting a running mean cuts a notch out of the carrier, which costs 32APSK 0.1 dB. So DC is taken
 * to be constant, and the running mean is used only where it plainly differs, or while DC keeps moving. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/arith.h"
#include "rx/dsp/lane_math.h"

/* Outside it, samples are zero. */
typedef struct {
    const complex_float *samples;
    size_t n_samples;
} sample_view;

/* Which faults can be told from the signal itself. */
typedef struct {
    bool dc;        /* Needs symbols that average zero, as scrambled ones do. */
    bool imbalance; /* Needs their squares to average zero too, which rules out BPSK and ASK. */
} removable_faults;

/* clean = x - image * conj(x), where x = gain * (sample - dc). */
typedef struct {
    removable_faults removes;
    double samples_per_symbol; /* Sets the reach of the running mean. */
    float gain;
    complex_float dc, image;
    bool dc_moves;
    bool holds_image; /* Tones at mirrored places would be taken for a change in it. */
} sample_correction;

/* Weighted sums over the x above. Zeros mean none yet. */
typedef struct {
    double n_samples;
    double weight;              /* Of `dc`: the samples, each over the variance about it. */
    complex_double dc;          /* What is left of it. */
    complex_double circularity; /* The mean of x^2 over that of |x|^2. */
} sample_statistics;

/* Fits a correction to some samples. Returns their rms without DC, or 0 if they are silent. */
double correction_fit(sample_correction *correction, sample_view view, double samples_per_symbol,
                      removable_faults removes);

/* How far before and after its own samples correct_samples reads. */
size_t correction_reach(double samples_per_symbol);

/* Cleans n_samples from `first` on, and adds to `statistics`. Either of those two may be NULL. Returns the
 * share of the samples that needed the running mean. */
TWIN float correct_samples(const sample_correction *correction, sample_view view, ptrdiff_t first,
                           size_t n_samples, complex_float *out, sample_statistics *statistics);

/* Keeps the fourth power of an I or Q finite, as correct_samples does. */
LANE_INLINE float limited(float value)
{
    const float limit = 1e6f; /* Of the rms. */
    return lane_max(lane_min(value, limit), -limit);
}

void limit_samples(const complex_float *samples, size_t n_samples, complex_float *out); /* Copies them so. */

/* Samples are cleaned in chunks, each about 128 symbols and whole vectors long. The running mean is a
 * triangle, this many chunks to each side. */
enum { CORRECTION_REACH_CHUNKS = 8 };

LANE_INLINE size_t correction_chunk_samples(double samples_per_symbol)
{
    const int chunk_symbols = 128, vector_samples = 16;
    return round_up((size_t)(chunk_symbols * samples_per_symbol), vector_samples);
}

/* A squared mean over its variance: by chance once in 10^7. */
#define CORRECTION_SIGNIFICANT 16

/* Keeps a correction up to date over a long run. Start from zeros. */
typedef struct {
    sample_statistics recent;
    double n_symbols_since_dc_moved;
    bool dc_has_moved;
} correction_watch;

/* Takes the statistics of the next samples cleaned. True if it changed the correction, which is rare. */
bool correction_follow(sample_correction *correction, correction_watch *watch,
                       const sample_statistics *latest);
