#include "rx/dsp/demod/noisy/polar_frame.h"

#include "base/cpu.h"
#include "qcrx/decoder.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/demod/demapper.h"
#include "rx/dsp/reductions.h"

#define LEAST_NOISE 2e-3f /* 27 dB. Past it, the table is too coarse. */
#define RADIUS_DEVIATIONS 2.5f
#define REACH_DEVIATIONS 5.0f /* Exact likelihoods are sharp, so the walk's tails matter. */
#define COARSE_STEP_DEG 4.0f  /* A walk that changes this much in a step needs only half the phases. */
#define LEAST_DOUBT 1e-6f     /* Of a soft bit: what a sum of floats can still tell from none. */
#define STEP_SHARE 0.1f       /* The walk over a step, as a share of the angle between neighbouring points. */
#define MOST_STEP_DEG 8.0f
#define SUREST_PRIOR 0.98f

enum {
    LEAST_STEPS = 32,
    LONGEST_STEP = 128,
    LANES = 64,
    PRIORS_AT_ONCE = 20, /* Their product stays a normal float. */
};

void polar_frame_init(polar_frame *self, const cell_frame *cells, arena *memory, size_t max_symbols)
{
    const size_t n_padded = cells_for_symbols(max_symbols) * CELL_SYMBOLS;
    self->cells = cells;
    polar_table_init(&self->table, memory);
    self->turns = arena_floats(memory, n_padded);
    self->weight = arena_floats(memory, n_padded);
    self->row = arena_take(memory, n_padded, sizeof *self->row);
    self->shift = arena_take(memory, n_padded, sizeof *self->shift);
}

VECTORISED static void load_polar_data(polar_frame *self)
{
    const cell_frame cells = *self->cells;
    const float rows_per_radius = 1 / self->design.radius_step;
    float *turns = self->turns;
    uint8_t *row = self->row;
#pragma omp simd
    for (size_t i = 0; i < cells.n_symbols; i++) {
        const lane_complex symbol = split_get(cells.data, i);
        turns[i] = rough_cycles_of(symbol);
        row[i] = (uint8_t)(int)lane_min(sqrtf(lane_power(symbol)) * rows_per_radius, POLAR_RADII - 1);
    }
    for (size_t cell = 0; cell < cells.n_cells; cell++)
        for (size_t i = 0; i < CELL_SYMBOLS; i++)
            self->weight[cell * CELL_SYMBOLS + i] = lane_min(cells.cell_precision[cell] * self->noise, 1);
}

/* The cells hold only sums of known symbols, so these come from the frame, at the level of their run. */
static void load_known_run(polar_frame *self, const symbol_frame *frame, const known_run *run)
{
    const float complex *symbols = frame->symbols + run->first;
    float *weight = self->weight + run->first;
    double expected = 0, received = 0;
    for (size_t i = 0; i < run->n_symbols; i++) {
        if (weight[i] > 0) {
            expected += energy_of_sample(run->values[i]) + self->noise;
            received += energy_of(symbols[i]);
        }
    }
    for (size_t i = 0, place = run->first; i < run->n_symbols; i++, place++) {
        self->row[place] = POLAR_KNOWN_ROW;
        if (weight[i] == 0 || received == 0) {
            weight[i] = 0;
            continue;
        }
        const double complex product = symbols[i] * conj(run->values[i]) * sqrt(expected / received);
        const double time = (double)place - (double)frame->n_symbols / 2;
        const double turns = time * (frame->carrier.frequency + frame->carrier.drift * time / 2) +
                             (place < frame->n_scrambled ? frame->quarter_turns[place] / 4.0 : 0);
        self->turns[place] = (float)(cycles_of(product) - (turns - rint(turns)));
        weight[i] *= (float)sqrt(energy_of(product));
    }
}

/* About the least turn that takes a point to another. Those that the noise runs together count as one. */
static float spacing_deg(const constellation *table, float noise)
{
    float least_distance2 = INFINITY, most_radius2 = 0;
    for (size_t label = 0; label < constellation_size(table); label++) {
        most_radius2 = fmaxf(most_radius2, energy_of_sample(table->points[label]));
        for (size_t other = 0; other < label; other++)
            least_distance2 =
                fminf(least_distance2, energy_of_sample(table->points[label] - table->points[other]));
    }
    return sqrtf(fmaxf(least_distance2, noise / 2) / most_radius2) * 360 / TWO_PI;
}

void polar_frame_load(polar_frame *self, const symbol_frame *frame, float noise)
{
    float outermost = 0;
    for (size_t label = 0; label < constellation_size(frame->constellation); label++)
        outermost = fmaxf(outermost, cabsf(frame->constellation->points[label]));
    self->noise = noise;
    self->step_deg = fminf(STEP_SHARE * spacing_deg(frame->constellation, noise), MOST_STEP_DEG);
    self->plane_length = round_up(frame->n_symbols, DEMAPPER_TILE_SYMBOLS);
    self->design =
        (polar_design){.points = frame->constellation,
                       .radius_step = (outermost + RADIUS_DEVIATIONS * sqrtf(noise)) / POLAR_RADII};
    load_polar_data(self);
    for (size_t run = 0; run < frame->n_known_runs; run++)
        load_known_run(self, frame, &frame->known[run]);
}

VECTORISED static void find_shifts(polar_frame *self, carrier_offset offset)
{
    const int n_symbols = (int)self->cells->n_symbols, n_phases = self->design.n_phases;
    const float *turns = self->turns;
    uint8_t *shift = self->shift;
#pragma omp simd
    for (int i = 0; i < n_symbols; i++) {
        const float back = offset_turns(offset, (float)i - (float)n_symbols / 2) - turns[i];
        shift[i] = (uint8_t)((int)lane_round((back - lane_round(back)) * (float)n_phases) & (n_phases - 1));
    }
}

VECTORISED static void sum_symbols(float *restrict logs, const polar_frame *self, size_t first, size_t end)
{
    for (int piece = 0; piece < self->design.n_phases; piece += LANES) {
        float sums[LANES] = {0};
        for (size_t i = first; i < end; i++) {
            const float *row = self->table.log2_likelihood[self->row[i]] + self->shift[i] + piece;
            const float weight = self->weight[i];
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                sums[lane] += weight * row[lane];
        }
        memcpy(logs + piece, sums, sizeof sums);
    }
}

/* Taking a symbol's bits as independent, a prior multiplies its likelihood by 1 + prior * soft bit. */
VECTORISED static void add_priors(float *restrict logs, const polar_frame *self, const float *priors,
                                  size_t first, size_t end)
{
    const unsigned n_bits = self->design.points->n_bits;
    for (int piece = 0; piece < self->design.n_phases; piece += LANES) {
        float product[LANES];
        for (int lane = 0; lane < LANES; lane++)
            product[lane] = 1;
        for (size_t i = first; i < end; i++) {
            for (unsigned bit = 0; bit < n_bits && self->row[i] != POLAR_KNOWN_ROW; bit++) {
                const float *soft = self->table.soft_bits[bit][self->row[i]] + self->shift[i] + piece;
                const float prior = SUREST_PRIOR * self->weight[i] * priors[bit * self->plane_length + i];
#pragma omp simd
                for (int lane = 0; lane < LANES; lane++)
                    product[lane] *= 1 + prior * soft[lane];
            }
        }
        for (int lane = 0; lane < LANES; lane++)
            logs[piece + lane] += lane_log2(product[lane]);
    }
}

static void weigh_steps(const polar_frame *self, phase_tracker *tracker, const float *priors)
{
    const size_t n_at_once = PRIORS_AT_ONCE / self->design.points->n_bits;
    tracker->log_scale = 0;
    for (size_t step = 0; step < tracker->n_steps; step++) {
        const size_t first = step * tracker->step_symbols;
        const size_t end = MIN(first + tracker->step_symbols, self->cells->n_symbols);
        alignas(64) phase_row logs;
        sum_symbols(logs, self, first, end);
        for (size_t i = first; priors && i < end; i += n_at_once)
            add_priors(logs, self, priors, i, MIN(i + n_at_once, end));
        tracker->log_scale += M_LN2 * phase_tracker_set_step(tracker, step, logs);
    }
}

/* The phase strays from its mean over a step, across the symbols, where N0 / 2 is. */
static float noise_with_straying(float noise, unsigned step_symbols, float walk_deg)
{
    const float walk_rad = walk_deg * TWO_PI / 360, n = (float)step_symbols;
    return fmaxf(noise + 2 * walk_rad * walk_rad * (n - 1 / n) / 6, LEAST_NOISE);
}

unsigned polar_frame_step_for(const polar_frame *self, float walk_deg)
{
    const size_t n_symbols = self->cells->n_symbols;
    const float ratio = self->step_deg / walk_deg;
    const size_t suited = MIN((size_t)fminf(ratio * ratio, LONGEST_STEP), n_symbols / LEAST_STEPS);
    return (unsigned)MAX(suited, divide_up(n_symbols, POLAR_MOST_STEPS));
}

void polar_frame_observe(polar_frame *self, phase_tracker *tracker, carrier_offset offset, float walk_deg)
{
    const unsigned step_symbols = polar_frame_step_for(self, walk_deg);
    const size_t n_symbols = self->cells->n_symbols;
    const bool is_coarse = walk_deg * sqrtf((float)step_symbols) >= COARSE_STEP_DEG;
    self->design.n_phases = is_coarse ? TRACKER_PHASES / 2 : TRACKER_PHASES;
    self->design.noise = noise_with_straying(self->noise, step_symbols, walk_deg);
    polar_table_fill_likelihoods(&self->table, &self->design);
    self->has_soft_bits = false;
    find_shifts(self, offset);

    tracker->offset = offset;
    tracker->step_symbols = step_symbols;
    tracker->reach_deviations = REACH_DEVIATIONS;
    tracker->n_phases = self->design.n_phases;
    tracker->n_steps = divide_up(n_symbols, step_symbols);
    weigh_steps(self, tracker, NULL);
}

void polar_frame_observe_again(const polar_frame *self, phase_tracker *tracker, const float *priors)
{
    weigh_steps(self, tracker, priors);
}

LANE_INLINE float dot_product(const float *belief, const float *row, int n_phases)
{
    float sums[LANES / 2] = {0};
    for (int first = 0; first < n_phases; first += LANES / 2)
#pragma omp simd
        for (int lane = 0; lane < LANES / 2; lane++)
            sums[lane] += belief[first + lane] * row[first + lane];
    return lanes_total(sums, LANES / 2);
}

/*     for each symbol, and each of its bits:
 *         soft bit = the mean, over the belief in the phase, of the soft bit at that phase
 *         LLR = log((1 + soft bit) / (1 - soft bit)) */
VECTORISED static void demap_plane(int8_t *restrict llr, const polar_frame *self,
                                   const phase_tracker *tracker, unsigned bit)
{
    const size_t n_symbols = self->cells->n_symbols;
    const int n_phases = tracker->n_phases;
    for (size_t step = 0, i = 0; i < n_symbols; step++) {
        const float *belief = tracker->belief[step], share = 1 / lanes_total(belief, n_phases);
        for (; i < MIN((step + 1) * tracker->step_symbols, n_symbols); i++) {
            if (self->row[i] == POLAR_KNOWN_ROW)
                continue;
            const float *row = self->table.soft_bits[bit][self->row[i]] + self->shift[i];
            const float soft = share * dot_product(belief, row, n_phases);
            const float odds = lane_max(1 + soft, LEAST_DOUBT) / lane_max(1 - soft, LEAST_DOUBT);
            llr[i] = to_steps(QCRX_LLR_STEPS_PER_UNIT * LN_2 * self->weight[i] * lane_log2(odds));
        }
    }
}

static void need_soft_bits(polar_frame *self)
{
    if (!self->has_soft_bits)
        polar_table_fill_soft_bits(&self->table, &self->design);
    self->has_soft_bits = true;
}

void polar_frame_read_along(polar_frame *self, const phase_tracker *tracker, const int *path, float *signs)
{
    need_soft_bits(self);
    const size_t n_symbols = self->cells->n_symbols;
    for (unsigned bit = 0; bit < self->design.points->n_bits; bit++, signs += self->plane_length) {
        polar_row *rows = self->table.soft_bits[bit];
        for (size_t step = 0, i = 0; i < n_symbols; step++) {
            const int phase = path[step] & (tracker->n_phases - 1);
            for (const size_t end = MIN(i + tracker->step_symbols, n_symbols); i < end; i++)
                signs[i] = self->weight[i] * rows[MIN(self->row[i], POLAR_RADII - 1)][self->shift[i] + phase];
        }
    }
}

void polar_frame_demap(polar_frame *self, const phase_tracker *tracker, int8_t *llr)
{
    need_soft_bits(self);
    for (unsigned bit = 0; bit < self->design.points->n_bits; bit++)
        demap_plane(llr + bit * self->plane_length, self, tracker, bit);
}
