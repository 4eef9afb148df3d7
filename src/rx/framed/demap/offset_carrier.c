#include "rx/framed/demap/offset_carrier.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/demod/hypotheses.h"
#include "rx/dsp/demod/noisy/walk_fit.h"
#include "rx/dsp/reductions.h"

#define MOST_ESN0 8.0f /* Past it, two harmonics no longer describe the likelihood. */
#define TRIAL_NATS 8.0f
/* Where a sync word overstates Es/N0, a loose walk gains by fitting the noise. */
#define LOOSENING_NATS 40.0
#define LOOSE_WALK_DEG 1.0f /* Past any hypothesis. */

enum {
    CELL_BITS = 2 * CELL_SYMBOLS,
    N_PHASES = 8 /* Over half a turn, after which the bits look the same. */
};
enum { KNOWN_TERM, SECOND_HARMONIC, FOURTH_HARMONIC, N_TERMS };

struct offset_carrier {
    arena memory;
    cell_frame cells; /* Only its sizes are used. */
    phase_evidence evidence;
    frequency_search search;
    phase_tracker tracker;
    float complex *bits; /* Each along the real axis at phase 0, and scaled to half its LLR. */
};

static void lay_out(offset_carrier *self, size_t max_symbols)
{
    evidence_init(&self->evidence, &self->cells, &self->memory, max_symbols);
    frequency_search_init(&self->search, &self->memory, max_symbols);
    phase_tracker_init_steps(&self->tracker, &self->cells, &self->memory, max_symbols,
                             cells_for_symbols(max_symbols));
    self->bits = arena_take(&self->memory, cells_for_symbols(max_symbols) * CELL_BITS, sizeof *self->bits);
}

offset_carrier *offset_carrier_create(size_t max_symbols)
{
    offset_carrier *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    lay_out(self, max_symbols);
    if (!arena_allocate(&self->memory)) {
        free(self);
        return NULL;
    }
    lay_out(self, max_symbols);
    phase_tracker_tabulate(&self->tracker);
    self->evidence.n_terms = N_TERMS;
    for (unsigned term = 0; term < N_TERMS; term++)
        self->evidence.order[term] = 1U << term;
    return self;
}

void offset_carrier_destroy(offset_carrier *self)
{
    if (self)
        free(self->memory.memory);
    free(self);
}

static void take_sizes(offset_carrier *self, const symbol_frame *layout)
{
    self->cells.n_symbols = layout->n_symbols;
    self->cells.n_cells = cells_for_symbols(layout->n_symbols);
}

/* The sync word's fit splits the power into signal and noise. */
static void load_bits(offset_carrier *self, const sync_word *word, const framed_frame *frame,
                      symbol_line line, const carrier_estimate *carrier)
{
    const size_t n_bits = 2 * self->cells.n_symbols;
    float complex *bits = self->bits;
    resample(&word->between, frame->samples, line.start, line.step / 2, n_bits, bits);
    memset(bits + n_bits, 0, (self->cells.n_cells * CELL_BITS - n_bits) * sizeof *bits);
    const double start_frequency = carrier->frequency - carrier->drift * (double)self->cells.n_symbols / 2;
    remove_curve(bits, n_bits, 0, 0.5, (carrier_curve){start_frequency, carrier->drift, 0});
    double power = 0;
    for (size_t i = 0; i < n_bits; i++)
        power += energy_of(bits[i]) / (double)n_bits;
    const float fit = frame->sync.fit, esn0 = fminf(fit / (1 - fit), MOST_ESN0);
    const float scale = power > 0 ? (float)(esn0 * sqrt(2 / (fit * power))) : 0;
    for (size_t i = 0; i < n_bits; i++)
        bits[i] *= i % 2 ? -I * scale : scale;
}

static void take_known_bits(offset_carrier *self, const symbol_frame *layout)
{
    const split_complex sums = self->evidence.values[KNOWN_TERM];
    memset(sums.re, 0, self->cells.n_cells * sizeof(float));
    memset(sums.im, 0, self->cells.n_cells * sizeof(float));
    for (const known_run *run = layout->known; run < layout->known + layout->n_known_runs; run++)
        for (size_t i = 0; i < run->n_symbols; i++) {
            float complex *pair = self->bits + 2 * (run->first + i);
            const float complex sum =
                (float)M_SQRT2 * (crealf(run->values[i]) * pair[0] + cimagf(run->values[i]) * pair[1]);
            sums.re[(run->first + i) / CELL_SYMBOLS] += crealf(sum);
            sums.im[(run->first + i) / CELL_SYMBOLS] += cimagf(sum);
            pair[0] = pair[1] = 0;
        }
}

/* The data look the same half a turn on. In place of a lost word, this leans to one of the two, too lightly
 * to move the phase, and in the middle, far from whatever took the word. A trial that lies between them is
 * followed by two that do not. */
static void lean_to_trial_phase(offset_carrier *self, const known_run *word, unsigned trial)
{
    static const float cycles[OFFSET_TRIAL_PHASES] = {0, 0.5f, 0.25f, 0.75f};
    for (size_t cell = 0; cell < divide_up(word->n_symbols, CELL_SYMBOLS); cell++)
        split_set(self->evidence.values[KNOWN_TERM], cell, (lane_complex){0, 0});
    split_set(self->evidence.values[KNOWN_TERM], self->cells.n_symbols / CELL_SYMBOLS / 2,
              lane_scaled(lane_phasor(cycles[trial]), TRIAL_NATS));
}

/* An unknown bit adds log cosh of its part along the axis, but for a constant. */
VECTORISED static float likelihood_of_cell(const float complex *bits, lane_complex axis)
{
    const float *parts = (const float *)bits;
    float terms[CELL_BITS];
#pragma omp simd
    for (size_t i = 0; i < CELL_BITS; i++) {
        const float along = fabsf(parts[2 * i] * axis.re + parts[2 * i + 1] * axis.im);
        terms[i] = along + LN_2 * lane_log2(1 + lane_exp2(lane_max(-2 * LOG2_E * along, -30)));
    }
    return lanes_total(terms, CELL_BITS);
}

/* Each cell's log likelihood as a Fourier series in the phase:
 *
 *     for each cell:
 *         evaluate it at N_PHASES phases over half a turn
 *         keep the second and the fourth harmonic of those values
 */
static void take_unknown_bits(offset_carrier *self)
{
    lane_complex axes[N_PHASES];
    for (int phase = 0; phase < N_PHASES; phase++)
        axes[phase] = lane_phasor((float)phase / (2 * N_PHASES));
    for (size_t cell = 0; cell < self->cells.n_cells; cell++) {
        float complex second = 0, fourth = 0;
        for (int phase = 0; phase < N_PHASES; phase++) {
            const float share =
                2.0f / N_PHASES * likelihood_of_cell(self->bits + cell * CELL_BITS, axes[phase]);
            const float complex once = axes[phase].re + I * axes[phase].im, twice = once * once;
            second += share * twice;
            fourth += share * twice * twice;
        }
        split_set(self->evidence.values[SECOND_HARMONIC], cell,
                  (lane_complex){crealf(second), cimagf(second)});
        split_set(self->evidence.values[FOURTH_HARMONIC], cell,
                  (lane_complex){crealf(fourth), cimagf(fourth)});
    }
}

/* The margins follow the nearest cell. */
static void turn_back(const offset_carrier *self, const cell_phases *phases, const framed_frame *frame,
                      size_t n_samples, symbol_line line, double frequency, float complex *steady)
{
    const size_t last_cell = (self->cells.n_symbols - 1) / CELL_SYMBOLS;
    for (size_t cell = 0, first = 0, end; cell <= last_cell; cell++, first = end) {
        end = cell == last_cell ? n_samples
                                : (size_t)(line.start + line.step * (double)((cell + 1) * CELL_SYMBOLS));
        const double time = ((double)first - line.start) / line.step,
                     middle = ((double)cell + 0.5) * CELL_SYMBOLS - 0.5;
        const double cycles =
            frequency * time + phases->turns[cell] + phases->frequency[cell] * (time - middle);
        turn_values(steady + first, frame->samples + first, (long)(end - first), -cycles,
                    -(frequency + phases->frequency[cell]) / line.step);
    }
}

/* Leaves the tracker filtered along the guess. If `may_loosen` and the phase plainly moves too fast for that,
 * it goes in steps of one cell instead. */
static void follow(offset_carrier *self, const hypothesis *guess, bool may_loosen)
{
    phase_tracker *tracker = &self->tracker;
    phase_tracker_observe(tracker, &self->evidence, guess->offset, TRACK_FINELY);
    const double loose = may_loosen ? phase_tracker_filter(tracker, LOOSE_WALK_DEG) : -INFINITY;
    const double guessed = phase_tracker_filter(tracker, guess->walk_deg);
    if (loose < guessed)
        return;
    const float walk_deg = walk_fit_follow_cells(tracker, &self->evidence);
    if (phase_tracker_filter(tracker, walk_deg) > guessed + LOOSENING_NATS)
        return;
    phase_tracker_observe(tracker, &self->evidence, guess->offset, TRACK_FINELY);
    phase_tracker_filter(tracker, guess->walk_deg);
}

bool offset_carrier_remove(offset_carrier *self, const sync_word *word, const framed_frame *frame,
                           symbol_line line, symbol_frame *layout, unsigned rank, float complex *steady)
{
    carrier_estimate *carrier = &layout->carrier;
    take_sizes(self, layout);
    load_bits(self, word, frame, line, carrier);
    take_known_bits(self, layout);
    if (frame->attempt.reading == READ_RESTORED)
        lean_to_trial_phase(self, layout->known, frame->attempt.attempt);
    take_unknown_bits(self);

    const frequency_prior prior = {.deviation = (float)(carrier->frequency_error / 4),
                                   .range = (float)fmin(1.5 * carrier->frequency_error, MAX_SEARCH_RANGE)};
    frequency_search_run(&self->search, &self->evidence, N_TERMS, layout->n_symbols, &prior);
    hypothesis_list guesses;
    weigh_hypotheses(&guesses, &self->tracker, &self->evidence, &self->search.found, &prior);
    if (rank >= guesses.count)
        return false;
    const hypothesis *guess = &guesses.ranked[rank];
    follow(self, guess, rank == 0 && frame->attempt.attempt >= offset_stiff_attempts(word->format));
    phase_tracker_smooth(&self->tracker);
    turn_back(self, phase_tracker_phases(&self->tracker), frame, framed_kept_samples(word->format), line,
              carrier->frequency, steady);
    carrier->frequency += self->tracker.offset.frequency;
    return true;
}

typedef struct {
    offset_carrier *self;
    const sync_word *word;
    const framed_frame *frame;
    symbol_line line;
    const symbol_frame *layout;
} bit_source;

static const phase_evidence *load_evidence(void *context, const carrier_estimate *carrier)
{
    const bit_source *source = context;
    load_bits(source->self, source->word, source->frame, source->line, carrier);
    take_known_bits(source->self, source->layout);
    take_unknown_bits(source->self);
    return &source->self->evidence;
}

bool offset_carrier_search_drift(offset_carrier *self, const sync_word *word, const framed_frame *frame,
                                 symbol_line line, const symbol_frame *layout, const drift_prior *prior,
                                 drift_finding *found)
{
    bit_source source = {self, word, frame, line, layout};
    take_sizes(self, layout);
    return drift_search((evidence_source){load_evidence, &source}, prior, found);
}
