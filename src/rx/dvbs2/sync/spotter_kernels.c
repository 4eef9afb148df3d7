#include "rx/dvbs2/sync/spotter_kernels.h"

#include "base/arith.h"

/* Both are below track's own, since a sample may lie a quarter of a symbol from the peak. Noise passes the
 * gate 4% of the time, and scores so much about once in 10^5 symbols. */
#define SPOTTING_GATE 3.0f
#define SPOTTING_SCORE 16.0f

LANE_INLINE lane_complex upright(const spotter_job *job, lane_complex sample)
{
    return job->inverted ? lane_conjugate(sample) : sample;
}

TWIN static void gate_page(const spotter_job *job, int team)
{
    const block_job *block = &job->pages->jobs[team / job->pages->n_pages];
    const int first = team % (int)job->pages->n_pages * PAGE_PERIODS, n_left = (int)block->n_periods - first;
    const int n_rows = job->pages->takes_symbols ? 1 : 2;
    TEAM_LOCAL lane_complex rows[2][PAGE_PERIODS + DVBS2_SOF_SYMBOLS], factors[DVBS2_SOF_SYMBOLS];
    TEAM_FOR (i, DVBS2_SOF_SYMBOLS)
        factors[i] = lane_get(job->factors, i);
    for (int row = 0; row < n_rows; row++)
        TEAM_FOR (i, MIN(n_left, PAGE_PERIODS + DVBS2_SOF_SYMBOLS))
            rows[row][i] = upright(job, block_sample(block, first + i, row));

    TEAM_FOR (place, PAGE_PLACES) {
        const int row = place / PAGE_PERIODS, period = place % PAGE_PERIODS;
        lane_complex sum = {0, 0};
        float energy = 0;
        if (row < n_rows && period + SPOTTED_SYMBOLS <= n_left)
            for (int i = 0; i < DVBS2_SOF_SYMBOLS; i++) {
                sum = lane_plus(sum, lane_times(rows[row][period + i], factors[i]));
                energy += lane_power(rows[row][period + i]);
            }
        job->flags[(size_t)team * PAGE_PLACES + place] = lane_power(sum) > SPOTTING_GATE * energy;
    }
}
CARD_KERNEL(gate_kernel, gate_page, spotter_job);

/* One stage of a Walsh-Hadamard transform. A constant `span` keeps the values in registers. */
LANE_INLINE void mix_rows(lane_complex *rows, int span)
{
    TEAM_UNROLL
    for (int pair = 0; pair < DVBS2_PLS_SYMBOLS / 2; pair++) {
        const int first = 2 * pair - (pair & (span - 1));
        const lane_complex a = rows[first], b = rows[first + span];
        rows[first] = lane_plus(a, b);
        rows[first + span] = lane_minus(a, b);
    }
}

/* As header_detector.c's estimate_power, at one frequency. */
LANE_INLINE float score_place(const spotter_job *job, const block_job *block, int period, int row)
{
    lane_complex start = {0, 0}, rows[DVBS2_PLS_SYMBOLS];
    float energy = 0;
    TEAM_UNROLL
    for (int i = 0; i < SPOTTED_SYMBOLS; i++) {
        const lane_complex sample = upright(job, block_sample(block, period + i, row));
        const lane_complex stripped = lane_times(sample, lane_get(job->factors, i));
        energy += lane_power(sample);
        if (i < DVBS2_SOF_SYMBOLS)
            start = lane_plus(start, stripped);
        else
            rows[i - DVBS2_SOF_SYMBOLS] = lane_times(stripped, lane_conjugate(start));
    }
    TEAM_UNROLL
    for (int i = 0; i < DVBS2_PLS_SYMBOLS; i++)
        rows[i].im *= header_s2x_sign(i);
    TEAM_UNROLL
    for (int stage = 0; 1 << stage < DVBS2_PLS_SYMBOLS; stage++)
        mix_rows(rows, 1 << stage);
    float code = 0;
    TEAM_UNROLL
    for (int i = 0; i < DVBS2_PLS_SYMBOLS; i++)
        code = lane_max(lane_max(fabsf(rows[i].re), fabsf(rows[i].im)), code);
    return header_score(header_power_in_phase(lane_power(start), code), energy);
}

TWIN static void correlate_places(const spotter_job *job, int team)
{
    const uint32_t n_places = *job->n_places, n_pages = job->pages->n_pages;
    const uint32_t share = (uint32_t)divide_up(n_places, job->n_correlating_teams), first = team * share;
    TEAM_FOR (i, first < n_places ? MIN(share, n_places - first) : 0) {
        const uint32_t place = job->places[first + i], page = place / PAGE_PLACES;
        block_job *block = &job->pages->jobs[page / n_pages];
        const int period = (int)(page % n_pages * PAGE_PERIODS + place % PAGE_PERIODS);
        if (score_place(job, block, period, (int)(place % PAGE_PLACES / PAGE_PERIODS)) >= SPOTTING_SCORE)
            want_periods(block, period - SPOTTED_SLACK_PERIODS,
                         period + SPOTTED_SYMBOLS + SPOTTED_SLACK_PERIODS);
    }
}
CARD_KERNEL(correlate_kernel, correlate_places, spotter_job);
