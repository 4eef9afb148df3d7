/* Hops that are transformed together, and the subbands that they feed. */
#pragma once

#include "rx/band/subband.h"
#include "rx/pipeline/sample_ring.h"

/* Where a subband's outputs go: into what has been claimed in its receiver's ring. */
typedef struct {
    const subband *subband;
    sample_ring *ring;
    uint64_t first_hop; /* It takes none before this one. */
    size_t n_outputs;
} subband_feed;

typedef struct {
    uint64_t run_first, run_end; /* Samples outside read as zeros. Hop 0 starts the run. */
    uint64_t first_hop, end_hop;
    const subband_feed *feeds;
    size_t n_feeds;
    /* They come for the first time, and not for a subband that catches up. Only then does the survey see
     * them. They lie in one step, after this many others. */
    bool are_new;
    size_t n_earlier_in_step;
} hop_round;

/* Before the start of the input, it is negative. */
static inline int64_t first_input_of_hop(const band_grid *grid, const hop_round *round, uint64_t hop)
{
    return (int64_t)(round->run_first + hop * grid->hop_samples) - (int64_t)grid->margin_samples;
}
