#include "rx/dsp/card/filter_kernels.h"

#include "base/arith.h"
#include "rx/dsp/card/team_fft.h"

enum {
    GUARDED_PERIODS = PAGE_PERIODS + 2 * PAGE_GUARD_PERIODS,
    SEGMENT_THREADS = TEAM_THREADS / PAGE_SEGMENTS,
};

LANE_INLINE complex_float *cleaned_view(const filter_job *job, uint32_t block)
{
    return job->scratch + block * job->scratch_samples;
}

LANE_INLINE complex_float *loaded_view(const filter_job *job, uint32_t block)
{
    return cleaned_view(job, block) + job->view_samples;
}

LANE_INLINE complex_float *decimated_samples(const filter_job *job, uint32_t block)
{
    return loaded_view(job, block);
}

/* What takes the mixer off a sample. */
LANE_INLINE lane_complex mixer_turn(const filter_job *job, size_t mixer_index)
{
    const double cycles = channel_mixer_cycles(&job->channel, mixer_index);
    return exact_phasor((float)(rint(cycles) - cycles));
}

TWIN static void load_piece(filter_job *job, int team)
{
    const uint32_t index = team / job->n_loads, first = team % job->n_loads * LOAD_TEAM_SAMPLES;
    block_job *block = &job->jobs[index];
    const raw_ring ring = job->ring;
    complex_float *view = loaded_view(job, index);
    TEAM_FOR (i, MIN(job->view_samples - first, (size_t)LOAD_TEAM_SAMPLES)) {
        const uint32_t place = first + i;
        const lane_complex zero = {0, 0};
        const bool is_in_run = place >= block->run_first && place < block->run_end;
        const lane_complex sample = is_in_run ? load_sample(ring, block->view_in_ring + place) : zero;
        const bool is_usable = is_usable_value(sample.re) && is_usable_value(sample.im);
        if (!is_usable && place >= block->own_first && place < block->own_end)
            team_increment(&block->n_invalid);
        lane_set(view, place, is_usable ? sample : zero);
    }
}
CARD_KERNEL(load_kernel, load_piece, filter_job);

TWIN static void clean_block(filter_job *job, int team)
{
    block_job *block = &job->jobs[team];
    const sample_view view = {loaded_view(job, team), job->view_samples};
    correct_samples(&job->correction, view, block->first_input, block->n_inputs, cleaned_view(job, team),
                    &block->statistics);
}
CARD_KERNEL(clean_kernel, clean_block, filter_job);

/* Which bin, from the lowest frequency up, the inverse transform wants at a place. */
LANE_INLINE int bin_kept_at(int place)
{
    return bit_reversed(place, CHANNEL_BINS) ^ CHANNEL_BINS / 2;
}

/* The input's transform may be far longer than a team can hold, but only CHANNEL_BINS of it are wanted. Those
 * are a sum over the input's polyphase parts (transform decomposition; Sorensen and Burrus, 1993):
 *
 *     for each part p, which is every n_parts-th sample from p on:
 *         transform it
 *         bin k += that transform's bin k, modulo its size, times exp(-2 pi j p k / fft_size) */
TWIN static void transform_to_bins(lane_complex *bins, const filter_job *job, const complex_float *in,
                                   size_t n_in)
{
    TEAM_LOCAL lane_complex spectrum[CHANNEL_BINS];
    const size_t fft_size = job->channel.fft_size;
    const int size = (int)MIN(fft_size, (size_t)CHANNEL_BINS), n_parts = (int)(fft_size / size);
    const lane_complex zero = {0, 0};
    for (int part = 0; part < n_parts; part++) {
        TEAM_FOR (i, size) {
            const size_t place = (size_t)i * n_parts + part;
            spectrum[i] = place < n_in ? lane_get(in, place) : zero;
        }
        team_fft_forward(spectrum, size, job->twiddles);
        TEAM_FOR (place, CHANNEL_BINS) {
            const size_t bin = channel_first_bin(&job->channel) + bin_kept_at(place);
            const lane_complex value = spectrum[bit_reversed((int)(bin & (size - 1)), size)];
            const float turns = (float)(int)(part * bin & (fft_size - 1)) / (float)(int)fft_size;
            bins[place] = part == 0 ? value : lane_plus(bins[place], lane_times(value, exact_phasor(-turns)));
        }
    }
}

/* One hop of channel_filter_fast.c. */
TWIN static void filter_hop(const filter_job *job, int team)
{
    const uint32_t index = team / job->n_hops;
    const block_job *block = &job->jobs[index];
    const fast_channel_plan *plan = &block->plan;
    const size_t done = team % job->n_hops * plan->hop, first = done * job->channel.fft_size / CHANNEL_BINS;
    if (done >= plan->n_decimated)
        return;

    TEAM_LOCAL lane_complex bins[CHANNEL_BINS];
    transform_to_bins(bins, job, cleaned_view(job, index) + first,
                      block->n_inputs - MIN(first, block->n_inputs));
    const lane_complex turn = mixer_turn(job, block->mixer_index + first);
    TEAM_FOR (place, CHANNEL_BINS)
        bins[place] = weigh_bin(bins[place], lane_get(job->channel.response, bin_kept_at(place)), turn);
    team_fft_inverse(bins, CHANNEL_BINS, job->twiddles);
    TEAM_FOR (i, MIN(plan->hop, plan->n_decimated - done))
        lane_set(decimated_samples(job, index), done + i, bins[plan->n_dropped + i]);
}
CARD_KERNEL(filter_kernel, filter_hop, filter_job);

LANE_INLINE int periods_of_page(const block_job *block, int page)
{
    return MIN((int)block->n_periods - page * PAGE_PERIODS, (int)PAGE_PERIODS);
}

TWIN static void measure_segments(const lane_complex *even, const lane_complex *odd, int n_segments,
                                  complex_float *timing, float *levels)
{
    TEAM_LOCAL band_edge_sums parts[TEAM_THREADS];
    TEAM_FOR (part, n_segments * SEGMENT_THREADS) {
        const int first = part / SEGMENT_THREADS * 2 * SEGMENT_PERIODS;
        band_edge_sums sums = {0, 0, 0};
        for (int i = part % SEGMENT_THREADS; i < 2 * SEGMENT_PERIODS; i += SEGMENT_THREADS)
            sums = band_edge_plus(sums, band_edge_terms((const float *)even, (const float *)odd, first + i));
        parts[part] = sums;
    }
    TEAM_FOR (segment, n_segments) {
        band_edge_sums sums = {0, 0, 0};
        for (int i = 0; i < SEGMENT_THREADS; i++)
            sums = band_edge_plus(sums, parts[segment * SEGMENT_THREADS + i]);
        lane_set(timing, segment, band_edge_vector(sums, &levels[segment]));
    }
}

TWIN static void fill_page(const filter_job *job, int team)
{
    const uint32_t index = team / job->n_pages;
    const block_job *block = &job->jobs[index];
    const int page = team % (int)job->n_pages, n_periods = periods_of_page(block, page);
    if (n_periods <= 0)
        return;

    TEAM_LOCAL lane_complex rows[2][GUARDED_PERIODS];
    const fast_channel_plan plan = block->plan;
    const complex_float *in = decimated_samples(job, index);
    const sample_pairs out = pairs_in_rows(block->rows[page]);
    TEAM_FOR (i, 2 * (n_periods + 2 * PAGE_GUARD_PERIODS)) {
        const int output = 2 * page * PAGE_PERIODS + i;
        const lane_complex value =
            plan.is_resampled
                ? interpolate_at(job->table, in, first_tap_at(plan.first) + output * tap_step(plan.step))
                : lane_get(in, output);
        rows[i % 2][i / 2] = value;
        lane_set((i % 2 ? out.odd : out.even) - PAGE_GUARD_PERIODS, i / 2, value);
    }
    block_timing *measured = &job->timings[index];
    measure_segments(rows[0] + PAGE_GUARD_PERIODS, rows[1] + PAGE_GUARD_PERIODS, n_periods / SEGMENT_PERIODS,
                     measured->timing + page * PAGE_SEGMENTS, measured->levels + page * PAGE_SEGMENTS);
}
CARD_KERNEL(fill_kernel, fill_page, filter_job);

TWIN static void fill_page_with_symbols(const filter_job *job, int team)
{
    const uint32_t index = team / job->n_pages;
    const block_job *block = &job->jobs[index];
    const int page = team % (int)job->n_pages;
    TEAM_FOR (i, periods_of_page(block, page)) {
        const int place = page * PAGE_PERIODS + i;
        const lane_complex sample = lane_get(loaded_view(job, index), place);
        const lane_complex symbol = {limited(sample.re), limited(sample.im)};
        lane_set(pairs_in_rows(block->rows[page]).even, i,
                 lane_times(symbol, mixer_turn(job, block->mixer_index + place)));
    }
}
CARD_KERNEL(fill_with_symbols_kernel, fill_page_with_symbols, filter_job);

/* A segment goes with all that interpolating its symbols reads. */
TWIN static void send_segments(const filter_job *job, const block_job *block, int page)
{
    const segment_set wanted = block->wanted[page];
    const int guard = job->takes_symbols ? 0 : (int)PAGE_GUARD_PERIODS,
              n_periods = periods_of_page(block, page);
    const sample_pairs from = pairs_in_rows(block->rows[page]), to = pairs_in_rows(block->host_rows[page]);
    TEAM_FOR (i, wanted ? n_periods + 2 * guard : 0) {
        const int period = i - guard;
        const int before = MAX(period - guard, 0) / SEGMENT_PERIODS,
                  after = (period + guard) / SEGMENT_PERIODS;
        if (!((wanted >> before | wanted >> after) & 1))
            continue;
        to.even[period] = from.even[period];
        if (!job->takes_symbols)
            to.odd[period] = from.odd[period];
    }
}

TWIN static void report_timing(const block_timing *measured, int n_segments, complex_float *out)
{
    TEAM_LOCAL block_timing own;
    TEAM_FOR (segment, n_segments) {
        own.timing[segment] = measured->timing[segment];
        own.levels[segment] = measured->levels[segment];
    }
    TEAM_ONCE(normalise_timing(own.timing, own.levels, n_segments));
    TEAM_FOR (segment, n_segments)
        out[segment] = own.timing[segment];
}

TWIN static void report_block(const filter_job *job, int team)
{
    const block_job *block = &job->jobs[team];
    block_report *report = &job->reports[team];
    if (!job->takes_symbols)
        report_timing(&job->timings[team], (int)block->n_periods / SEGMENT_PERIODS, report->timing);
    for (int page = 0; periods_of_page(block, page) > 0; page++)
        send_segments(job, block, page);
    TEAM_FOR (page, BLOCK_MAX_PAGES)
        report->sent[page] = block->wanted[page];
    TEAM_ONCE(report->statistics = block->statistics, report->n_invalid = block->n_invalid);
}
CARD_KERNEL(report_kernel, report_block, filter_job);
