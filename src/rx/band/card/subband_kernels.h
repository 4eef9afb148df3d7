/* The filter bank's work for its subbands, as two kernels:
 *
 *     transform   a team for each hop: raw samples to bins, less the radio's faults
 *     cut         a team for each hop and subband: its bins, tapered and transformed back, into its
 * receiver's ring
 */
#pragma once

#include "rx/band/subband_shape.h"
#include "rx/card/kernel.h"
#include "rx/dsp/card/raw_ring.h"

enum { MAX_CUT_SUBBANDS = 256 };

/* Hops count from the launch's first. */
typedef struct {
    raw_ring samples;          /* From the first hop's margin on. It does not wrap. */
    size_t run_first, run_end; /* The part of them that lies in the run. */
    uint32_t n_bins, hop_samples;
    lane_complex dc, image;
    complex_float *bins, *work; /* n_bins of each for every hop. */
} transform_job;

typedef struct {
    subband_shape shape;
    uint32_t first_work; /* Its part of each hop's work space starts here, and is twice its bins long. */
    complex_float *ring; /* Pinned, and written in place. */
    size_t ring_samples, first_place;
    int64_t first_output; /* Of the launch's first hop, among those that were claimed. It may be negative. */
    int64_t n_outputs;
} subband_job;

typedef struct {
    const complex_float *bins;
    complex_float *work;
    uint32_t n_bins, work_per_hop, n_subbands;
    float taper[TAPER_BINS + 1];
    subband_job subbands[MAX_CUT_SUBBANDS];
} cut_job;

extern const card_kernel transform_kernel, cut_kernel;
