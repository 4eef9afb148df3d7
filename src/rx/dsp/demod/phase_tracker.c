#include "rx/dsp/demod/phase_tracker.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/reductions.h"

/* Nothing is ever ruled out, so the belief recovers from a jump in phase, and floats never underflow. */
#define LEAST_LOG2_LIKELIHOOD (-30.0f)
#define JUMP_PROBABILITY 1e-11f

#define REACH_DEVIATIONS 3.0f

/* Of a slip. More than 1, since a walk that is torn between two ways runs midway between them. */
#define FORK_WIDTH 1.2f

enum {
    PHASES = TRACKER_PHASES,
    MIN_STEPS = 32,
    FINE_STEP_CELLS = 4,
    MAX_REACH = 16, /* Phases that the walk may cross in a step. */
    PREFETCH_STEPS = 2,
    PHASE_LANES = TEAM_LANES(64),
};

TWIN void phase_tracker_init_steps(phase_tracker *tracker, const cell_frame *cells, arena *memory,
                                   size_t max_symbols, size_t max_steps)
{
    const size_t max_cells = cells_for_symbols(max_symbols);
    tracker->cells = cells;
    tracker->likelihood = (phase_row *)arena_take(memory, max_steps, sizeof(phase_row));
    tracker->belief = (phase_row *)arena_take(memory, max_steps, sizeof(phase_row));
    tracker->turns = arena_floats(memory, max_steps);
    tracker->doubt = arena_floats(memory, max_steps);
    for (size_t term = 0; term < MAX_TERMS; term++)
        tracker->sums[term] = arena_split(memory, max_cells);
    tracker->phases.turns = arena_floats(memory, max_cells);
    tracker->phases.frequency = arena_floats(memory, max_cells);
    tracker->phases.noise = arena_floats(memory, max_cells);
    tracker->cosine = (phase_row *)arena_take(memory, 1 + MAX_HARMONIC_ORDER, sizeof(phase_row));
    tracker->sine = (phase_row *)arena_take(memory, 1 + MAX_HARMONIC_ORDER, sizeof(phase_row));
}

TWIN void phase_tracker_init(phase_tracker *tracker, const cell_frame *cells, arena *memory,
                             size_t max_symbols)
{
    const size_t max_steps = MAX(cells_for_symbols(max_symbols) / FINE_STEP_CELLS, (size_t)2 * MIN_STEPS);
    phase_tracker_init_steps(tracker, cells, memory, max_symbols, max_steps);
}

TWIN void phase_tracker_tabulate(phase_tracker *tracker)
{
    TEAM_FOR (phase, PHASES) {
        tracker->cosine[1][phase] = (float)cos(2 * M_PI * phase / PHASES);
        tracker->sine[1][phase] = (float)sin(2 * M_PI * phase / PHASES);
    }
    TEAM_FOR (phase, PHASES)
        for (int order = 2; order <= MAX_HARMONIC_ORDER; order++) {
            tracker->cosine[order][phase] = tracker->cosine[1][order * phase % PHASES];
            tracker->sine[order][phase] = tracker->sine[1][order * phase % PHASES];
        }
}

/* The same number, but with its two values in the compiler's sight. */
LANE_INLINE int whole_or_half(int n_phases)
{
    return n_phases == PHASES ? PHASES : PHASES / 2;
}

/* With half the phases, a harmonic's row is the start of that of twice its order. */
LANE_INLINE unsigned row_of_order(const phase_tracker *tracker, unsigned order)
{
    return tracker->n_phases == PHASES ? order : 2 * order;
}

LANE_INLINE float exponentiate(float *likelihood, const float *logs, int n_phases)
{
    const float most = lanes_greatest(logs, n_phases);
    TEAM_FOR (phase, n_phases)
        likelihood[phase] = lane_exp2(lane_max(logs[phase] - most, LEAST_LOG2_LIKELIHOOD));
    return most;
}

/* Fills one step's likelihoods, and returns the log2 of what it divided them by. */
VECTORISED static float weigh_phases(const phase_tracker *tracker, const phase_evidence *evidence,
                                     size_t step)
{
    const int n_phases = whole_or_half(tracker->n_phases);
    alignas(64) TEAM_LOCAL phase_row logs;
    TEAM_FOR (phase, PHASES)
        logs[phase] = 0;
    for (size_t term = 0; term < evidence->n_terms; term++) {
        const lane_complex sum = lane_scaled(split_get(tracker->sums[term], step), LOG2_E);
        const unsigned row = row_of_order(tracker, evidence->order[term]);
        const float *cosine = tracker->cosine[row], *sine = tracker->sine[row];
        if (sum.re != 0 || sum.im != 0)
            TEAM_FOR (phase, n_phases)
                logs[phase] += sum.re * cosine[phase] + sum.im * sine[phase];
    }
    return exponentiate(tracker->likelihood[step], logs, n_phases);
}

#ifndef __CUDACC__
VECTORISED static float weigh_step(const phase_tracker *tracker, size_t step, const phase_row logs)
{
    return exponentiate(tracker->likelihood[step], logs, whole_or_half(tracker->n_phases));
}

float phase_tracker_set_step(phase_tracker *tracker, size_t step, const phase_row log2_likelihood)
{
    return weigh_step(tracker, step, log2_likelihood);
}
#endif

TWIN static void choose_steps(phase_tracker *tracker, carrier_offset offset, tracking_grain grain)
{
    size_t step_cells = (size_t)FINE_STEP_CELLS << grain;
    while (step_cells > 1 && tracker->cells->n_cells / step_cells < MIN_STEPS)
        step_cells /= 2;
    tracker->offset = offset;
    tracker->step_symbols = (unsigned)(step_cells * CELL_SYMBOLS);
    tracker->reach_deviations = REACH_DEVIATIONS;
    tracker->n_phases = grain == TRACK_COARSELY ? PHASES / 2 : PHASES;
    tracker->n_steps = divide_up(tracker->cells->n_symbols, step_cells * CELL_SYMBOLS);
}

LANE_INLINE void observe_steps(phase_tracker *tracker, const phase_evidence *evidence, carrier_offset offset)
{
    for (size_t term = 0; term < evidence->n_terms; term++)
        evidence_sum_steps(tracker->sums[term], evidence, term, offset, tracker->step_symbols / CELL_SYMBOLS);
    double log2_scale = 0;
    for (size_t step = 0; step < tracker->n_steps; step++)
        log2_scale += weigh_phases(tracker, evidence, step);
    TEAM_ONCE(tracker->log_scale = M_LN2 * log2_scale);
}

TWIN TEAM_NO_INLINE void phase_tracker_observe(phase_tracker *tracker, const phase_evidence *evidence,
                                               carrier_offset offset, tracking_grain grain)
{
    TEAM_ONCE(choose_steps(tracker, offset, grain));
    observe_steps(tracker, evidence, offset);
}

#ifndef __CUDACC__
void phase_tracker_observe_cells(phase_tracker *tracker, const phase_evidence *evidence,
                                 carrier_offset offset)
{
    choose_steps(tracker, offset, TRACK_COARSELY);
    tracker->step_symbols = CELL_SYMBOLS;
    tracker->n_steps = divide_up(tracker->cells->n_symbols, CELL_SYMBOLS);
    observe_steps(tracker, evidence, offset);
}
#endif

/* One side of the walk's spread over a step. */
typedef struct {
    float taps[MAX_REACH + 2];
    int reach, n_phases;
} walk_kernel;

/* A sampled Gaussian loses its variance when narrower than a sample. Many small hops keep it. */
TWIN static walk_kernel make_kernel(const phase_tracker *tracker)
{
    const float deviation = tracker->walk_deg * (float)tracker->n_phases / 360;
    const float variance = deviation * deviation * (float)tracker->step_symbols;
    const int n_hops = (int)ceilf(3 * variance);
    walk_kernel kernel = {.taps = {1},
                          .reach =
                              (int)lane_min(ceilf(tracker->reach_deviations * sqrtf(variance)), MAX_REACH),
                          .n_phases = tracker->n_phases};
    for (int hop = 0; hop < n_hops; hop++) {
        const float chance = variance / (float)(2 * n_hops);
        float left = kernel.taps[1];
        for (int i = 0; i <= kernel.reach; i++) {
            const float here = kernel.taps[i], right = i < kernel.reach ? kernel.taps[i + 1] : here;
            kernel.taps[i] += chance * (left + right - 2 * here);
            left = here;
        }
    }
    return kernel;
}

/* Weighs `belief` by `likelihood` into `weighed`, and leaves in `belief` what that foresees for the next
 * step. Returns the weighed belief's sum. */
VECTORISED static float advance(float *restrict belief, float *restrict weighed,
                                const float *restrict likelihood, const walk_kernel *kernel)
{
    const int n_phases = whole_or_half(kernel->n_phases);
    alignas(64)
        TEAM_LOCAL float wrapped[MAX_REACH + PHASES + MAX_REACH]; /* The ends repeat, round the circle. */
    float *middle = wrapped + MAX_REACH;
    TEAM_FOR (phase, n_phases)
        middle[phase] = weighed[phase] = belief[phase] * likelihood[phase];
    TEAM_FOR (i, MAX_REACH) {
        wrapped[i] = middle[n_phases - MAX_REACH + i];
        middle[n_phases + i] = middle[i];
    }
    const float total = lanes_total(middle, n_phases), share = 1 / total;

    TEAM_FOR (piece, n_phases / PHASE_LANES) {
        const float *from = middle + piece * PHASE_LANES;
        float spread[PHASE_LANES];
        for (int i = 0; i < PHASE_LANES; i++)
            spread[i] = kernel->taps[0] * from[i];
        for (ptrdiff_t hop = 1; hop <= kernel->reach; hop++)
            for (int i = 0; i < PHASE_LANES; i++)
                spread[i] += kernel->taps[hop] * (from[i - hop] + from[i + hop]);
        for (int i = 0; i < PHASE_LANES; i++)
            belief[piece * PHASE_LANES + i] = spread[i] * share + JUMP_PROBABILITY;
    }
    return total;
}

TWIN static void know_nothing(phase_row belief, int n_phases)
{
    TEAM_FOR (phase, PHASES)
        belief[phase] = 1 / (float)n_phases;
}

/* Each step waits for the one before, so on the card it must not wait for memory as well. */
LANE_INLINE void prefetch_row(phase_row *rows, size_t step, size_t n_steps)
{
    if (step < n_steps)
        team_prefetch(&rows[step][team_rank() % PHASES]);
}

TWIN TEAM_NO_INLINE double phase_tracker_filter(phase_tracker *tracker, float walk_deg)
{
    TEAM_ONCE(tracker->walk_deg = walk_deg);
    const walk_kernel kernel = make_kernel(tracker);
    alignas(64) TEAM_LOCAL phase_row belief;
    know_nothing(belief, tracker->n_phases);
    double log2_likelihood = 0;
    for (size_t step = 0; step < tracker->n_steps; step++) {
        prefetch_row(tracker->likelihood, step + PREFETCH_STEPS, tracker->n_steps);
        log2_likelihood +=
            lane_log2(advance(belief, tracker->belief[step], tracker->likelihood[step], &kernel));
    }
    return tracker->log_scale + M_LN2 * log2_likelihood;
}

/* Joins the backward belief to the forward one, and returns the mean of e^(j phase). */
VECTORISED static lane_complex join_beliefs(const phase_tracker *tracker, float *restrict belief,
                                            const float *restrict backward)
{
    const int n_phases = whole_or_half(tracker->n_phases);
    const unsigned row = row_of_order(tracker, 1);
    alignas(64) TEAM_LOCAL phase_row re, im;
    TEAM_FOR (phase, n_phases) {
        belief[phase] *= backward[phase] * (1 / JUMP_PROBABILITY);
        re[phase] = belief[phase] * tracker->cosine[row][phase];
        im[phase] = belief[phase] * tracker->sine[row][phase];
    }
    return lane_scaled((lane_complex){lanes_total(re, n_phases), lanes_total(im, n_phases)},
                       1 / lanes_total(belief, n_phases));
}

TWIN TEAM_NO_INLINE void phase_tracker_smooth(phase_tracker *tracker)
{
    const walk_kernel kernel = make_kernel(tracker);
    alignas(64) TEAM_LOCAL phase_row belief, weighed;
    know_nothing(belief, tracker->n_phases);
    float later = 0;
    for (size_t step = tracker->n_steps; step-- > 0;) {
        prefetch_row(tracker->likelihood, step - PREFETCH_STEPS, tracker->n_steps);
        prefetch_row(tracker->belief, step - PREFETCH_STEPS, tracker->n_steps);
        const lane_complex mean = join_beliefs(tracker, tracker->belief[step], belief);
        const float change = atan2f(mean.im, mean.re) / TWO_PI - later;
        later += change - lane_round(change);
        TEAM_ONCE(tracker->turns[step] = later, tracker->doubt[step] = lane_max(1 - lane_power(mean), 0));
        advance(belief, weighed, tracker->likelihood[step], &kernel);
    }
}

/* For a random walk, the likeliest frequency and drift are the line through its steps' changes. */
TWIN TEAM_NO_INLINE carrier_offset phase_tracker_refit(const phase_tracker *tracker, size_t n_symbols,
                                                       bool bend)
{
    carrier_offset offset = tracker->offset;
    const size_t n_changes = divide_up(n_symbols, tracker->step_symbols) - 1;
    if (n_changes < 2)
        return offset;
    const float step_symbols = (float)tracker->step_symbols;
    offset.frequency += (tracker->turns[n_changes] - tracker->turns[0]) / ((float)n_changes * step_symbols);
    if (!bend)
        return offset;

    float moment = 0, inertia = 0;
    for (size_t step = 0; step < n_changes; step++) {
        const float place = (float)step - (float)(n_changes - 1) / 2;
        moment += place * (tracker->turns[step + 1] - tracker->turns[step]);
        inertia += place * place;
    }
    offset.drift += moment / inertia / (step_symbols * step_symbols);
    return offset;
}

TWIN static int wrapped_phase(const phase_tracker *tracker, float turns)
{
    return (int)lrintf(turns * (float)tracker->n_phases) & (tracker->n_phases - 1);
}

TWIN phase_fork phase_tracker_find_fork(const phase_tracker *tracker, float slip_turns)
{
    const float width = FORK_WIDTH * fabsf(slip_turns);
    const int n_inside = wrapped_phase(tracker, width), n_phases = whole_or_half(tracker->n_phases);
    phase_fork best = {0};
    for (size_t step = 0; step < tracker->n_steps; step++) {
        const float from = tracker->turns[step] + slip_turns - width / 2, *belief = tracker->belief[step];
        const int first = wrapped_phase(tracker, from);
        float inside = 0;
        for (int i = 0; i < n_inside; i++)
            inside += belief[(first + i) & (n_phases - 1)];
        const float probability = inside / lanes_total(belief, n_phases);
        if (probability > best.probability)
            best = (phase_fork){step * tracker->step_symbols, from, width, probability};
    }
    return best;
}

TWIN void phase_tracker_take_fork(phase_tracker *tracker, const phase_fork *fork)
{
    if (fork->width_turns == 0)
        return;
    float *likelihood = tracker->likelihood[fork->symbol / tracker->step_symbols];
    const int first = wrapped_phase(tracker, fork->from_turns);
    const int n_inside = wrapped_phase(tracker, fork->width_turns);
    TEAM_FOR (i, tracker->n_phases - n_inside)
        likelihood[(first + n_inside + i) & (tracker->n_phases - 1)] = exp2f(LEAST_LOG2_LIKELIHOOD);
}

VECTORISED static const cell_phases *interpolate_phases(phase_tracker *tracker)
{
    const cell_frame cells = *tracker->cells;
    const cell_phases phases = tracker->phases;
    const carrier_offset offset = tracker->offset;
    const float *turns = tracker->turns, *doubt = tracker->doubt;
    const float steps_per_cell = CELL_SYMBOLS / (float)tracker->step_symbols;
    const int last = (int)tracker->n_steps - 1;
#pragma omp simd
    TEAM_FOR (cell, cells.n_cells) {
        const float place = lane_min(lane_max(((float)cell + 0.5f) * steps_per_cell - 0.5f, 0), (float)last);
        const int before = (int)place, after = MIN(before + 1, last);
        const float walk = turns[before] + (place - (float)before) * (turns[after] - turns[before]);
        const float time = cell_time(&cells, cell);
        phases.turns[cell] = walk + offset_turns(offset, time);
        phases.frequency[cell] = offset.frequency + offset.drift * time;
        phases.noise[cell] = doubt[before] + doubt[after]; /* All across the symbol, where N0 / 2 is. */
    }
    return &tracker->phases;
}

TWIN const cell_phases *phase_tracker_phases(phase_tracker *tracker)
{
    return interpolate_phases(tracker);
}
