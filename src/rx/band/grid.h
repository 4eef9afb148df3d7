/* How a band's samples are cut. A hop is one transform of overlap-save, and a step is the hops that make one
 * spectrum for the survey. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    BAND_MAX_BINS = 32768,
    BAND_MARGIN_PARTS = 16, /* One such part at each end of a transform is thrown away. */
    BAND_MAX_SPECTRA = 64,  /* In a step. */
};

typedef struct {
    double sample_rate_hz;
    size_t n_bins, margin_samples, hop_samples;
    size_t step_hops;
    size_t hops_per_spectrum; /* The survey sees one hop in this many. */
} band_grid;

/* `symbol_rate_hz` is that of the carriers sought, or 0 for any. */
band_grid band_grid_for(double sample_rate_hz, double symbol_rate_hz);

static inline size_t step_samples(const band_grid *grid)
{
    return grid->step_hops * grid->hop_samples;
}
