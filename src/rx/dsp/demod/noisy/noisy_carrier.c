/* The attempts, by rank:
 *
 *     0       the likeliest walk, which is all that a frame with some margin needs
 *     with a code to consult:
 *     1       a looser walk, improved by the parity checks
 *     2       the same, from the way of slips.h that the checks agree with best
 *     without:
 *     1 on    a looser walk, along each of the likeliest ways */
#include "rx/dsp/demod/noisy/noisy_carrier.h"

#include <stdlib.h>

#include "rx/dsp/demod/noisy/slips.h"
#include "rx/dsp/demod/noisy/walk_fit.h"

/* By how much a loose walk must be likelier than a steady carrier: to be reported, to be followed, and to be
 * the only thing worth following. */
#define TELLING_NATS 3.0
#define PLAIN_NATS 8.0
#define OVERWHELMING_NATS 200.0
#define WILD_WALK_DEG 1.0f /* Past the loosest of hypotheses.c. */

/* A real oscillator also wanders in frequency, so it slips more readily than its walk would have it. */
#define CAUTIOUS_RATIO 1.3f

#define SURE_DEVIATIONS 8.0f
#define SOLVED_AGREEMENT 0.7f
#define PROGRESS_RATIO 1.05f

enum {
    MAX_DRAWS = 256,
    MAX_TURBO_ROUNDS = 10,
    PATIENCE_ROUNDS = 2,
    LONG_RUN_SHARE = 8, /* A slip in a run of less than one part in so many is left to the code. */
};

struct noisy_carrier {
    polar_frame symbols;
    phase_tracker tracker;
    code_aid aid;
    float *signs; /* Each bit's chance of 0 less that of 1, laid out as the planes. */
    int *path;    /* By step. */
    void *memory;
};

static void lay_out(noisy_carrier *self, const cell_frame *cells, arena *memory, size_t max_symbols)
{
    const size_t n_padded = cells_for_symbols(max_symbols) * CELL_SYMBOLS;
    const size_t max_steps = MIN(n_padded, POLAR_MOST_STEPS);
    polar_frame_init(&self->symbols, cells, memory, max_symbols);
    phase_tracker_init_steps(&self->tracker, cells, memory, max_symbols, max_steps);
    self->path = arena_take(memory, max_steps, sizeof *self->path);
    code_aid_init(&self->aid, memory, max_symbols);
    self->signs = arena_floats(memory, CONSTELLATION_MAX_BITS * n_padded);
}

noisy_carrier *noisy_carrier_create(const cell_frame *cells, size_t max_symbols)
{
    noisy_carrier *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    arena memory = {0};
    lay_out(self, cells, &memory, max_symbols);
    if (!arena_allocate(&memory)) {
        free(self);
        return NULL;
    }
    self->memory = memory.memory;
    lay_out(self, cells, &memory, max_symbols);
    phase_tracker_tabulate(&self->tracker);
    return self;
}

void noisy_carrier_destroy(noisy_carrier *self)
{
    if (self)
        free(self->memory);
    free(self);
}

code_aid *noisy_carrier_code_aid(noisy_carrier *self)
{
    return &self->aid;
}

static walk_fit fit_frame(noisy_carrier *self, const loaded_frame *loaded)
{
    polar_frame_load(&self->symbols, loaded->frame, loaded->noise);
    return walk_fit_find(&self->symbols, &self->tracker, loaded->evidence, loaded->searched_frequency,
                         loaded->longest_data_run);
}

float noisy_carrier_measure_deg(noisy_carrier *self, const loaded_frame *loaded)
{
    const walk_fit fit = fit_frame(self, loaded);
    return fit.is_loose && fit.lead_nats < TELLING_NATS ? NAN : fit.walk_deg;
}

/* Turbo synchronisation: the checks' word on each bit sharpens the phase and undoes slips, which sharpens the
 * LLRs. A slip in doubt makes many LLRs wrong together, so the checks are believed only as far as they agree.
 *
 *     until the checks hold, or agree no better than before:
 *         iterate once on the LLRs
 *         observe again with the checks' priors, smooth, and demap */
static void consult_code(noisy_carrier *self, const loaded_frame *loaded, int8_t *planes)
{
    phase_tracker *tracker = &self->tracker;
    code_aid_start(&self->aid, loaded->code, loaded->frame, self->symbols.plane_length);
    float best = 0;
    for (int round = 0, best_round = 0;; round++) {
        const check_agreement checks = code_aid_iterate(&self->aid, planes);
        if (checks.found > PROGRESS_RATIO * best) {
            best = checks.found;
            best_round = round;
        }
        if (checks.found > SOLVED_AGREEMENT || round == MIN(best_round + PATIENCE_ROUNDS, MAX_TURBO_ROUNDS))
            break;
        code_aid_advise(&self->aid, fminf(fmaxf(checks.found / checks.promised, 0), 1), self->signs);
        polar_frame_observe_again(&self->symbols, tracker, self->signs);
        phase_tracker_filter(tracker, tracker->walk_deg);
        phase_tracker_smooth(tracker);
        polar_frame_demap(&self->symbols, tracker, planes);
    }
    code_aid_erase_refuted(&self->aid, planes);
}

static bool has_long_run(const loaded_frame *loaded)
{
    const symbol_frame *frame = loaded->frame;
    const size_t last_run = frame->n_symbols - frame->known[frame->n_known_runs - 1].first;
    return MAX(loaded->longest_data_run, last_run) >= frame->n_symbols / LONG_RUN_SHARE;
}

static float slip_turns_of(const loaded_frame *loaded)
{
    return 1 / (float)MAX(evidence_highest_order(loaded->evidence), 2);
}

/* The checks tell a way that is right for two thirds of the frame, and consulting them finds the rest. */
static slip_way find_agreeable_way(noisy_carrier *self, const loaded_frame *loaded)
{
    code_aid_start(&self->aid, loaded->code, loaded->frame, self->symbols.plane_length);
    slip_way best = {0};
    float most = -INFINITY;
    for (unsigned number = 0; number < MAX_DRAWS && most < SURE_DEVIATIONS; number++) {
        const slip_way way = slips_draw(&self->tracker, number, self->path);
        polar_frame_read_along(&self->symbols, &self->tracker, self->path, self->signs);
        const float deviations = code_aid_score(&self->aid, self->signs);
        if (deviations > most) {
            most = deviations;
            best = way;
        }
    }
    return best;
}

/* Leaves the tracker filtered for the attempt, and returns more than `rank`; or else returns how many
 * attempts there are. */
static unsigned filter_for_rank(noisy_carrier *self, const loaded_frame *loaded, const walk_fit *fit,
                                unsigned rank, bool has_code)
{
    phase_tracker *tracker = &self->tracker;
    const unsigned n_plain = has_code ? 2 : 1; /* Those that choose no way. */
    const unsigned most = !has_long_run(loaded) ? n_plain : has_code ? n_plain + 1 : MAX_NOISY_ATTEMPTS;
    if (has_code && rank >= most)
        return most;
    polar_frame_observe(&self->symbols, tracker, fit->offset, fit->walk_deg);
    phase_tracker_filter(tracker, rank > 0 ? CAUTIOUS_RATIO * fit->walk_deg : fit->walk_deg);
    if (rank < n_plain || most == n_plain)
        return n_plain;

    slip_way way;
    unsigned count = most;
    if (has_code)
        way = find_agreeable_way(self, loaded);
    else
        count = n_plain + slips_find_likely(&way, tracker, slip_turns_of(loaded),
                                            MIN(rank, most - 1) - n_plain, self->path);
    if (rank < count) {
        slips_impose(tracker, &way, slip_turns_of(loaded));
        phase_tracker_filter(tracker, tracker->walk_deg);
    }
    return count;
}

noisy_attempt noisy_carrier_attempt(noisy_carrier *self, const loaded_frame *loaded, unsigned rank,
                                    int8_t *planes)
{
    phase_tracker *tracker = &self->tracker;
    if (walk_fit_is_needless(tracker, loaded->evidence, loaded->searched_frequency))
        return (noisy_attempt){0};
    const walk_fit fit = fit_frame(self, loaded);
    if (fit.lead_nats < PLAIN_NATS)
        return (noisy_attempt){0};

    const bool has_code = code_aid_suits(&self->aid, loaded->code, loaded->frame);
    const unsigned count = filter_for_rank(self, loaded, &fit, rank, has_code);
    if (rank >= count)
        return (noisy_attempt){.n_attempts = count,
                               .rules_out_cells =
                                   fit.walk_deg > WILD_WALK_DEG && fit.lead_nats > OVERWHELMING_NATS};
    phase_tracker_smooth(tracker);
    polar_frame_demap(&self->symbols, tracker, planes);
    if (rank > 0 && has_code)
        consult_code(self, loaded, planes);
    return (noisy_attempt){.phases = phase_tracker_phases(tracker), .frequency = fit.offset.frequency};
}
