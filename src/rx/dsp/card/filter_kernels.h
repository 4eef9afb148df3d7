/* block_filter.h's work, as kernels that each take a whole group of blocks:
 *
 *     load      raw samples to floats, with zeros outside the run and for what is not finite
 *     clean     takes off DC and the image
 *     filter    overlap-save: mixes, weighs by the response and decimates
 *     fill      resamples into pages, and measures each segment's timing
 *     report    sends the host the timing, the statistics, and the segments that track will want to read
 *
 * Between the last two, a waveform's own kernels may look for its headers, and mark them as wanted. */
#pragma once

#include "rx/card/kernel.h"
#include "rx/dsp/card/raw_ring.h"
#include "rx/dsp/filter/channel_filter.h"
#include "rx/dsp/filter/iq_correction.h"
#include "rx/dsp/timing/period_pool.h"

enum {
    MAX_GROUP_BLOCKS = 64,
    LOAD_TEAM_SAMPLES = 4096,
    N_TWIDDLES = CHANNEL_BINS / 2,
};

/* What goes back to the host, but for the pages' segments. */
typedef struct {
    sample_statistics statistics;
    uint32_t n_invalid;
    segment_set sent[BLOCK_MAX_PAGES];
    complex_float timing[MAX_SEGMENTS];
} block_report;

/* The view is the block with its overlaps, and other places count from its start. */
typedef struct {
    size_t view_in_ring;            /* Where the view starts. */
    uint32_t run_first, run_end;    /* The part of the view that lies in the run, */
    uint32_t own_first, own_end;    /* and the part that is the block's own. */
    uint32_t first_input, n_inputs; /* The filter's. */
    size_t mixer_index;             /* That of first_input. */
    fast_channel_plan plan;
    uint32_t n_periods;
    complex_float *rows[BLOCK_MAX_PAGES], *host_rows[BLOCK_MAX_PAGES];

    /* The kernels' own, from zeros. */
    sample_statistics statistics;
    uint32_t n_invalid;
    segment_set wanted[BLOCK_MAX_PAGES];
} block_job;

typedef struct {
    complex_float timing[MAX_SEGMENTS];
    float levels[MAX_SEGMENTS];
} block_timing;

/* Every kernel's arguments. Its pointers are the card's. */
typedef struct {
    raw_ring ring;
    bool takes_symbols;
    sample_correction correction;
    channel_tuning channel;
    const interpolator *table;
    const complex_float *twiddles; /* exp(-2 pi j i / CHANNEL_BINS) */

    /* Each block has scratch_samples of scratch: its cleaned view, and then its loaded view, which the
     * decimated samples overwrite. */
    complex_float *scratch;
    size_t view_samples, scratch_samples;
    block_timing *timings;
    block_report *reports; /* In pinned memory. */

    /* A kernel's teams count through these for each block in turn. */
    uint32_t n_loads, n_hops, n_pages;
    uint32_t n_blocks;
    block_job jobs[MAX_GROUP_BLOCKS];
} filter_job;

extern const card_kernel load_kernel, clean_kernel, filter_kernel, fill_kernel, report_kernel;
extern const card_kernel fill_with_symbols_kernel; /* In place of the middle three, for bare symbols. */

/* A block's output: the even or the odd sample of a period. */
LANE_INLINE lane_complex block_sample(const block_job *block, uint32_t period, int is_odd)
{
    const sample_pairs samples = pairs_in_rows(block->rows[period / PAGE_PERIODS]);
    return lane_get(is_odd ? samples.odd : samples.even, period % PAGE_PERIODS);
}

/* Has the segments that hold these periods sent to the host. The range may reach past the block. */
LANE_INLINE void want_periods(block_job *block, int first, int end)
{
    const int last = (end < (int)block->n_periods ? end : (int)block->n_periods) - 1;
    for (int segment = (first > 0 ? first : 0) / SEGMENT_PERIODS; segment * SEGMENT_PERIODS <= last;
         segment++)
        team_set_bits(&block->wanted[segment / PAGE_SEGMENTS], 1U << segment % PAGE_SEGMENTS);
}
