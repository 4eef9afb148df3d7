/* The spectrum of raw samples, by Welch's method: the mean of periodograms with a Hann window and no overlap.
 * The input's thread only copies a capture of samples, and only when the last has been used; whoever asks for
 * the spectrum pays for the transforms. */
#pragma once

#include "base/sample_format.h"

typedef struct spectrum spectrum;

/* Enough for a band's narrow carriers: bins of about a kilohertz, within limits. */
size_t spectrum_bins_for_band(double sample_rate_hz);

/* A capture is `n_segments` times `n_bins` samples, which is a power of two. NULL means out of memory. */
spectrum *spectrum_create(sample_format format, size_t n_bins, size_t n_segments);
void spectrum_destroy(spectrum *self); /* Accepts NULL. */

size_t spectrum_bins(const spectrum *self);

/* From one thread. Never waits, and returns how many samples it took. */
size_t spectrum_offer(spectrum *self, const void *raw, size_t n_samples);

/* The rest is for one thread, which may be another. */

/* If the capture is full, adds it to the mean, makes room for the next, and returns true. */
bool spectrum_absorb(spectrum *self);

/* The mean since the last call, or else the same as then: the power in each bin in dB of full scale, from the
 * lowest frequency up. NULL until there has been a capture. */
const float *spectrum_levels_db(spectrum *self);
