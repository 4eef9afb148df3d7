#include "rx/dsp/card/demap_kernel.h"

#include "rx/dsp/demod/decodability.h"
#include "rx/dsp/demod/work_space.h"

enum { MOST_SEGMENT_SYMBOLS = SEGMENT_PERIODS + 1 };

/* Where a segment's symbols come from, and go. */
typedef struct {
    int first, n_symbols; /* In the frame: before its start, if negative. */
    int64_t first_tap;
    float first_turns;
} segment_reading;

TWIN static segment_reading plan_segment(const frame_timing *timing, const timed_page *page, int segment)
{
    segment_reading reading = {(int)(int64_t)(page->first_symbol - timing->first_symbol), 0, 0, 0};
    if (segment >= page->n_timed)
        return reading;
    for (int before = 0; before < segment; before++)
        reading.first += (int)symbols_in_segment(page->offsets[before]);
    reading.n_symbols = (int)symbols_in_segment(page->offsets[segment]);
    const double instant = instant_in_page(page, segment, 0);
    const double turns = page->turn_frequency * ((double)page->first_period + instant);
    reading.first_tap = first_tap_at(2 * instant);
    reading.first_turns = (float)(turns - rint(turns));
    return reading;
}

LANE_INLINE void store_symbol(const demap_job *job, int place, lane_complex symbol)
{
    lane_set(job->symbols, place, job->is_mirrored ? lane_conjugate(symbol) : symbol);
}

/* As symbol_store.c's interpolate_page, but with a thread for each symbol. */
TWIN static void make_symbols_of_page(const demap_job *job, const timed_page *page, sample_pairs samples)
{
    TEAM_LOCAL segment_reading readings[PAGE_SEGMENTS];
    TEAM_FOR (segment, PAGE_SEGMENTS)
        readings[segment] = plan_segment(&job->timing, page, segment);
    const float turn_frequency = (float)page->turn_frequency;
    const int n_symbols = (int)job->timing.n_symbols;
    TEAM_FOR (slot, PAGE_SEGMENTS * MOST_SEGMENT_SYMBOLS) {
        const segment_reading *reading = &readings[slot / MOST_SEGMENT_SYMBOLS];
        const int index = slot % MOST_SEGMENT_SYMBOLS, place = reading->first + index;
        if (index >= reading->n_symbols || place < 0 || place >= n_symbols)
            continue;
        const lane_complex symbol =
            interpolate_pairs_at(job->timing.table, samples, reading->first_tap + index * tap_step(2));
        const lane_complex turn = lane_phasor(reading->first_turns + turn_frequency * (float)index);
        store_symbol(job, place, turn_frequency == 0 ? symbol : lane_times(symbol, turn));
    }
}

TWIN static void copy_symbols_of_page(const demap_job *job, const timed_page *page, sample_pairs samples)
{
    const int first = (int)(int64_t)(page->first_symbol - job->timing.first_symbol);
    TEAM_FOR (i, page->n_symbols)
        if (first + i >= 0 && first + i < (int)job->timing.n_symbols)
            store_symbol(job, first + i, lane_get(samples.even, i));
}

TWIN static void make_symbols(const demap_job *job)
{
    for (size_t i = 0; i < job->timing.n_pages; i++) {
        if (job->timing.table)
            make_symbols_of_page(job, &job->timing.pages[i], pairs_in_rows(job->rows[i]));
        else
            copy_symbols_of_page(job, &job->timing.pages[i], pairs_in_rows(job->rows[i]));
    }
}

/* What a team holds while it works on a frame. */
typedef struct {
    uint32_t space;
    demodulator demodulating;
    symbol_frame frame;
} team_state;

/* Whoever holds a work space is running, so one is soon free. */
TWIN static void take_work_space(team_state *own, const demap_work_spaces *spaces, const demap_job *job,
                                 int team)
{
    for (own->space = team % spaces->count; !team_try_lock(&spaces->is_taken[own->space]);)
        own->space = (own->space + 1) % spaces->count;
    arena memory = {spaces->memory + own->space * spaces->n_bytes_each, 0};
    demodulator_lay_out(&own->demodulating, &memory, FRAME_TIMING_MAX_SYMBOLS);
    own->frame = job->frame;
    own->frame.symbols = job->symbols;
    own->frame.known = job->known;
}

TWIN static void write_report(demap_report *report, const team_state *own, demodulator_result result,
                              bool is_hopeless)
{
    report->result = result;
    report->is_undecodable = is_hopeless;
    report->n_plot_points = (uint32_t)demodulator_plot(&own->demodulating, report->plot, DEMAP_PLOT_POINTS);
}

TWIN static void demap_frame(const demap_batch *batch, int team)
{
    const demap_job *job = &batch->jobs[team];
    make_symbols(job);

    TEAM_LOCAL team_state own;
    TEAM_ONCE(take_work_space(&own, &batch->spaces, job, team));
    phase_tracker_tabulate(&own.demodulating.tracker);
    demodulator_result result = {0, 0};
    demodulate(&own.demodulating, &own.frame, 0, job->llr, &result);

    const bool is_hopeless = is_undecodable(job->code, job->llr);
    TEAM_FOR (bit, is_hopeless ? job->code->n_sent : 0)
        job->llr[bit] = INT8_MAX;
    TEAM_ONCE(write_report(&batch->reports[team], &own, result, is_hopeless));
    TEAM_ONCE(team_unlock(&batch->spaces.is_taken[own.space]));
}
CARD_KERNEL(demap_kernel, demap_frame, demap_batch);
