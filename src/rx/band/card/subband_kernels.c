#include "rx/band/card/subband_kernels.h"

#include "rx/band/card/stockham.h"

TWIN static void undo_faults(const transform_job *job, const complex_float *spoilt, complex_float *bins)
{
    const int n_bins = (int)job->n_bins;
    TEAM_FOR (bin, n_bins / 2 + 1) {
        const int mirror = (n_bins - bin) % n_bins;
        const lane_complex dc = lane_scaled(job->dc, bin == 0 ? 1.f : 0.f);
        const lane_complex upper = lane_minus(lane_get(spoilt, bin), dc);
        const lane_complex lower = lane_minus(lane_get(spoilt, mirror), dc);
        lane_set(bins, bin, lane_minus(upper, lane_times(job->image, lane_conjugate(lower))));
        lane_set(bins, mirror, lane_minus(lower, lane_times(job->image, lane_conjugate(upper))));
    }
}

TWIN static void transform_hop(const transform_job *job, int team)
{
    complex_float *bins = job->bins + (size_t)team * job->n_bins,
                  *work = job->work + (size_t)team * job->n_bins;
    TEAM_FOR (i, job->n_bins) {
        const size_t place = (size_t)team * job->hop_samples + i;
        const lane_complex zero = {0, 0};
        const bool is_in_run = place >= job->run_first && place < job->run_end;
        const lane_complex sample = is_in_run ? load_sample(job->samples, place) : zero;
        lane_set(bins, i, is_usable_value(sample.re) && is_usable_value(sample.im) ? sample : zero);
    }
    undo_faults(job, stockham_forward(bins, work, (int)job->n_bins), bins);
}
CARD_KERNEL(transform_kernel, transform_hop, transform_job);

/* The inverse transform is the forward one between two conjugations. */
TWIN static void cut_subband(const cut_job *job, int team)
{
    const size_t hop = team / job->n_subbands;
    const subband_job *own = &job->subbands[team % job->n_subbands];
    const subband_shape shape = own->shape;
    const int n_outputs = shape_hop_outputs(shape);
    const int64_t first_output = own->first_output + (int64_t)hop * n_outputs;
    if (first_output < 0 || first_output >= own->n_outputs)
        return;

    const complex_float *bins = job->bins + hop * job->n_bins;
    complex_float *work = job->work + hop * job->work_per_hop + own->first_work;
    TEAM_FOR (i, shape.n_bins) {
        const int bin = shape.centre_bin - shape.n_bins / 2 + i;
        const float gain = job->taper[taper_depth(shape, (int)job->n_bins, i)];
        lane_set(work, wrapped_bin(bin - shape.mixer_bin, shape.n_bins),
                 lane_conjugate(lane_scaled(lane_get(bins, wrapped_bin(bin, (int)job->n_bins)), gain)));
    }
    const complex_float *outputs = stockham_forward(work, work + shape.n_bins, shape.n_bins);
    const size_t first_place = (own->first_place + (size_t)first_output) % own->ring_samples;
    TEAM_FOR (i, MIN((int64_t)n_outputs, own->n_outputs - first_output)) {
        const size_t place = first_place + i;
        lane_set(own->ring, place < own->ring_samples ? place : place - own->ring_samples,
                 lane_conjugate(lane_get(outputs, shape.n_bins / BAND_MARGIN_PARTS + i)));
    }
}
CARD_KERNEL(cut_kernel, cut_subband, cut_job);
