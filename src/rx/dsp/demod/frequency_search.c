#include "rx/dsp/demod/frequency_search.h"

#include "base/arith.h"
#include "base/cpu.h"

#define WALK_RAD 3e-3f /* The phase noise allowed for, each symbol: 0.17 degrees. */
#define PRIOR_FLOOR_NATS 9.0f

/* A peak is dropped if it is this far below the best, and further by a share of the scores' spread. */
#define RIVAL_PEAK_NATS 14.0f
#define GRID_ERROR_SHARE 0.08f
#define MODEL_ERROR_SHARE 0.02f

enum {
    BAND = 16, /* Frequencies that are scored together, one a lane. */
    BAND_LANES = TEAM_LANES(BAND),
    MAX_BANDS = 128,
    POINTS_PER_PEAK = 4,
    COHERENT_SYMBOLS = 4096, /* About how long a harmonic outlasts the walk, which sets its peak's width. */
};

TWIN void frequency_search_init(frequency_search *search, arena *memory, size_t max_symbols)
{
    search->scores = arena_floats(memory, (size_t)MAX_BANDS * BAND);
    search->steps = arena_split(memory, cells_for_symbols(max_symbols));
}

TWIN float frequency_log_prior(const frequency_prior *prior, float frequency)
{
    const float distance = (frequency - prior->centre) / prior->deviation;
    return -lane_min(distance * distance / 2, PRIOR_FLOOR_NATS);
}

/* With s = sqrt(x^2 + 9/4), log I0(x) is nearly s - log(s + 1/2) / 2 and a constant, for small x and large.
 */
LANE_INLINE float bessel_argument(lane_complex belief)
{
    return sqrtf(lane_power(belief) + 2.25f);
}

/* Adds to the scores of a band's frequencies from number `first` on, which lie `spacing` turns a step apart.
 * A belief is a vector: its angle is the likeliest phase, and its length the certainty.
 *
 *     for each step, and each frequency in a lane of its own:
 *         turn the belief by the frequency
 *         if the step has evidence:
 *             shorten the belief by the phase noise since the last evidence
 *             score += log I0(|belief + evidence|) - log I0(|belief|)
 *             belief += evidence */
VECTORISED static void score_lanes(float *restrict scores, int first, split_complex steps, size_t n_steps,
                                   float spacing, float step_variance)
{
    float turn_re[BAND_LANES], turn_im[BAND_LANES], re[BAND_LANES] = {0}, im[BAND_LANES] = {0};
    float gained[BAND_LANES] = {0};
    const split_complex turn = {turn_re, turn_im}, belief = {re, im};
    for (int lane = 0; lane < BAND_LANES; lane++)
        split_set(turn, lane, lane_phasor(spacing * ((float)(first + lane) - (BAND - 1) / 2.0f)));

    float variance = 0;
    for (size_t step = 0; step < n_steps; step++) {
        const lane_complex seen = split_get(steps, step);
        variance += step_variance;
#pragma omp simd
        for (int lane = 0; lane < BAND_LANES; lane++)
            split_set(belief, lane, lane_times(split_get(belief, lane), split_get(turn, lane)));
        if (seen.re == 0 && seen.im == 0)
            continue;
#pragma omp simd
        for (int lane = 0; lane < BAND_LANES; lane++) {
            const float fading = 1 / (1 + variance * (bessel_argument(split_get(belief, lane)) - 1));
            const float faded_re = re[lane] * fading, faded_im = im[lane] * fading;
            re[lane] = faded_re + seen.re;
            im[lane] = faded_im + seen.im;
            const float before = bessel_argument((lane_complex){faded_re, faded_im});
            const float after = bessel_argument(split_get(belief, lane));
            gained[lane] += after - before - LN_2 / 2 * lane_log2((after + 0.5f) / (before + 0.5f));
        }
        variance = 0;
    }
    for (int lane = 0; lane < BAND_LANES; lane++)
        scores[first + lane] += gained[lane];
}

typedef struct {
    float lowest, spacing;
    size_t n_bands, step_cells;
} search_grid;

TWIN static search_grid plan_grid(const phase_evidence *evidence, size_t n_terms, size_t longest_data_run,
                                  const frequency_prior *prior)
{
    const size_t n_symbols = evidence->cells->n_symbols;
    size_t order = 1;
    for (size_t term = 0; term < n_terms; term++)
        order = MAX(order, evidence->order[term]);
    const size_t peaks_per_cycle = MAX(longest_data_run, order * MIN(n_symbols, (size_t)COHERENT_SYMBOLS));
    const float finest = 1.0f / (float)(POINTS_PER_PEAK * peaks_per_cycle);

    search_grid grid = {.n_bands = (size_t)ceilf(2 * prior->range / (BAND * finest)),
                        .step_cells = CHUNK_CELLS};
    grid.n_bands = MAX(1, MIN(grid.n_bands, (size_t)MAX_BANDS));
    const float n_points = (float)(grid.n_bands * BAND);
    grid.spacing = 2 * prior->range / n_points;
    grid.lowest = prior->centre - grid.spacing * (n_points - 1) / 2;

    /* At a band's edge, a step may turn by an eighth; and a frame needs several to show any turning. */
    const float longest_step = fminf(1 / (4 * BAND * grid.spacing * (float)order), (float)n_symbols / 16);
    while (grid.step_cells > 1 && (float)(grid.step_cells * CELL_SYMBOLS) > longest_step)
        grid.step_cells /= 2;
    return grid;
}

TWIN static void score_grid(frequency_search *search, const phase_evidence *evidence, size_t n_terms,
                            const search_grid *grid, const frequency_prior *prior)
{
    TEAM_FOR (point, grid->n_bands * BAND)
        search->scores[point] = frequency_log_prior(prior, grid->lowest + grid->spacing * (float)point);

    const float step_symbols = (float)(grid->step_cells * CELL_SYMBOLS);
    for (size_t band = 0; band < grid->n_bands; band++) {
        const carrier_offset centre = {
            grid->lowest + grid->spacing * ((float)(band * BAND) + (BAND - 1) / 2.0f), 0};
        for (size_t term = 0; term < n_terms; term++) {
            const float order = (float)evidence->order[term], walk = order * WALK_RAD;
            evidence_sum_steps(search->steps, evidence, term, centre, grid->step_cells);
            TEAM_FOR (piece, BAND / BAND_LANES)
                score_lanes(search->scores + band * BAND, piece * BAND_LANES, search->steps,
                            evidence->cells->n_cells / grid->step_cells, order * grid->spacing * step_symbols,
                            walk * walk * step_symbols);
        }
    }
}

TWIN static void offer(frequency_list *list, frequency_candidate peak)
{
    size_t place = list->count;
    if (place == MAX_FREQUENCY_CANDIDATES && peak.score <= list->ranked[--place].score)
        return;
    list->count = place + 1;
    for (; place > 0 && list->ranked[place - 1].score < peak.score; place--)
        list->ranked[place] = list->ranked[place - 1];
    list->ranked[place] = peak;
}

/* Returns how far the best score is above the worst. */
TWIN static float pick_peaks(frequency_list *list, const float *scores, const search_grid *grid)
{
    const size_t last = grid->n_bands * BAND - 1;
    float worst = INFINITY;
    list->count = 0;
    for (size_t point = 0; point <= last; point++) {
        worst = lane_min(scores[point], worst);
        const float rise = point > 0 ? scores[point] - scores[point - 1] : INFINITY;
        const float fall = point < last ? scores[point] - scores[point + 1] : INFINITY;
        if (rise <= 0 || fall < 0)
            continue;
        const bool inside = point > 0 && point < last;
        const float shift = inside ? (rise - fall) / (2 * (rise + fall)) : 0; /* To a parabola's top. */
        offer(list, (frequency_candidate){grid->lowest + grid->spacing * ((float)point + shift),
                                          scores[point] + (inside ? shift * (rise - fall) / 4 : 0)});
    }
    return list->ranked[0].score - worst;
}

TWIN static void drop_distant_peaks(frequency_list *list, float allowance)
{
    while (list->ranked[list->count - 1].score < list->ranked[0].score - RIVAL_PEAK_NATS - allowance)
        list->count--;
}

TWIN static void pick_rough_peaks(frequency_search *search, const search_grid *grid)
{
    search->spread = pick_peaks(&search->rough, search->scores, grid);
    drop_distant_peaks(&search->rough, GRID_ERROR_SHARE * search->spread);
    search->found = search->rough;
    search->found.count = search->rough.count == 1;
}

TWIN static void pick_close_peak(frequency_search *search, const search_grid *grid)
{
    frequency_list peaks;
    pick_peaks(&peaks, search->scores, grid);
    offer(&search->found, peaks.ranked[0]);
}

TWIN TEAM_NO_INLINE void frequency_search_run(frequency_search *search, const phase_evidence *evidence,
                                              size_t n_terms, size_t longest_data_run,
                                              const frequency_prior *prior)
{
    const search_grid grid = plan_grid(evidence, n_terms, longest_data_run, prior);
    score_grid(search, evidence, n_terms, &grid, prior);
    TEAM_ONCE(pick_rough_peaks(search, &grid));
    if (search->rough.count == 1)
        return;

    /* The teeth of a comb differ by less than the grid errs, so each gets a band of its own. */
    for (size_t i = 0; i < search->rough.count; i++) {
        const float lowest = search->rough.ranked[i].frequency - grid.spacing / 2;
        const search_grid close = {lowest, grid.spacing / (BAND - 1), 1, grid.step_cells};
        score_grid(search, evidence, n_terms, &close, prior);
        TEAM_ONCE(pick_close_peak(search, &close));
    }
    TEAM_ONCE(drop_distant_peaks(&search->found, MODEL_ERROR_SHARE * search->spread));
}
