/* On a steady carrier, the known symbols give the phase that goes with each frequency. So one search remains:
 *
 *     score each step of frequency on the evidence, as if there were no phase noise
 *     for each that is nearly the likeliest, until the checks are sure of one:
 *         correct the frame, demap it, and ask how well the checks agree
 *     climb to where they agree best, in ever smaller steps */
#include "rx/dsp/demod/steady_search.h"

#include "base/arith.h"
#include "rx/dsp/demod/demapper.h"
#include "rx/dsp/demod/noisy/noisy_carrier.h"

/* Times the root of N0, the turns over a frame in a step. Half a step off, the frame loses 0.35 dB. */
#define STEP_TURNS 0.16f
#define RIVAL_NATS 12.0f
#define SURE_DEVIATIONS 5.0f
#define RISE_DEVIATIONS 0.5f /* Less may be chance, and the known symbols then know better. */

enum {
    MAX_STEPS = 512,
    MAX_TRIALS = 128,
    POINTS_IN_STEP = 8, /* Two headers fix the frequency more finely than a step, but for whole turns. */
    N_HALVINGS = 3,
    MAX_KNOWN_CELLS = 16,
};

typedef struct {
    float frequency, turns; /* The phase is at the frame's middle. */
    float score;
} steady_carrier;

typedef struct {
    demodulator *work;
    code_aid *aid;
    int known_cells[MAX_KNOWN_CELLS];
    size_t n_known_cells;
    steady_carrier removed; /* From the cells, so far. */
} search;

static float step_of(const demodulator *work)
{
    return STEP_TURNS * sqrtf(work->levels.noise) / (float)work->frame->n_symbols;
}

float steady_search_tolerance(const demodulator *work)
{
    return step_of(work) / 4;
}

/* False if there are none, or so many that the tracker cannot have been misled. */
static bool list_known_cells(search *self)
{
    const phase_evidence *evidence = &self->work->evidence;
    for (size_t cell = 0; cell < evidence->cells->n_cells; cell++) {
        if (lane_power(split_get(evidence->values[0], cell)) == 0)
            continue;
        if (self->n_known_cells == MAX_KNOWN_CELLS)
            return false;
        self->known_cells[self->n_known_cells++] = (int)cell;
    }
    return self->n_known_cells > 0;
}

/* Its score is their log-likelihood. */
static steady_carrier fit_known(const search *self, float frequency)
{
    const phase_evidence *evidence = &self->work->evidence;
    lane_complex sum = {0, 0};
    for (const int *cell = self->known_cells; cell < self->known_cells + self->n_known_cells; cell++)
        sum = lane_plus(sum, lane_times(split_get(evidence->values[0], *cell),
                                        lane_phasor(-frequency * cell_time(evidence->cells, *cell))));
    return (steady_carrier){frequency, rough_cycles_of(sum), sqrtf(lane_power(sum))};
}

static float log_likelihood_of_data(const search *self, steady_carrier carrier)
{
    const phase_evidence *evidence = &self->work->evidence;
    const split_complex sums = self->work->search.steps;
    float total = 0;
    for (size_t term = 1; term < evidence->n_terms; term++) {
        evidence_sum_steps(sums, evidence, term, (carrier_offset){carrier.frequency, 0}, CHUNK_CELLS);
        const lane_complex back = lane_phasor(-(float)evidence->order[term] * carrier.turns);
        for (size_t chunk = 0; chunk < evidence->cells->n_cells / CHUNK_CELLS; chunk++)
            total += lane_times(split_get(sums, chunk), back).re;
    }
    return total;
}

static steady_carrier best_in_step(const search *self, float lowest, const frequency_prior *prior)
{
    steady_carrier best = fit_known(self, lowest);
    for (int point = 1; point < POINTS_IN_STEP; point++) {
        const steady_carrier next =
            fit_known(self, lowest + step_of(self->work) * (float)point / POINTS_IN_STEP);
        best = next.score > best.score ? next : best;
    }
    best.score += log_likelihood_of_data(self, best) + frequency_log_prior(prior, best.frequency);
    return best;
}

static steady_carrier take_likeliest(steady_carrier *steps, size_t n_steps)
{
    steady_carrier *best = steps;
    for (size_t i = 1; i < n_steps; i++)
        best = steps[i].score > best->score ? &steps[i] : best;
    const steady_carrier taken = *best;
    best->score = -INFINITY;
    return taken;
}

static void correct_for(search *self, steady_carrier carrier)
{
    demodulator *work = self->work;
    const cell_phases *phases = &work->tracker.phases;
    const float frequency = carrier.frequency - self->removed.frequency;
    for (int cell = 0; cell < (int)work->cells.n_cells; cell++) {
        phases->turns[cell] = carrier.turns - self->removed.turns + frequency * cell_time(&work->cells, cell);
        phases->frequency[cell] = frequency;
        phases->noise[cell] = 0;
    }
    cells_correct(&work->cells, work->frame, phases);
    self->removed = carrier;
}

/* Its score becomes the deviations by which they agree. */
static steady_carrier ask_checks(search *self, steady_carrier carrier)
{
    demodulator *work = self->work;
    correct_for(self, carrier);
    const noisy_symbols symbols = {work->cells.data, work->cells.precision, self->aid->plane_length};
    demap_exact(work->planes, work->frame->constellation, &symbols);
    carrier.score = code_aid_score_llrs(self->aid, work->planes);
    return carrier;
}

static steady_carrier climb_checks(search *self, steady_carrier best)
{
    float step = step_of(self->work);
    for (int halving = 0; halving <= N_HALVINGS; halving++, step /= 2) {
        const float start = best.frequency;
        for (int side = -1; side <= 1 && best.frequency == start; side += 2) {
            steady_carrier next = ask_checks(self, fit_known(self, start + (float)side * step));
            for (; next.score > best.score + RISE_DEVIATIONS;
                 next = ask_checks(self, fit_known(self, best.frequency + (float)side * step)))
                best = next;
        }
    }
    return best;
}

bool steady_search(demodulator *work, const frequency_prior *prior, float *frequency)
{
    search self = {.work = work, .aid = noisy_carrier_code_aid(work->noisy)};
    if (!code_aid_suits(self.aid, work->code, work->frame) || !list_known_cells(&self))
        return false;
    code_aid_start(self.aid, work->code, work->frame,
                   round_up(work->frame->n_symbols, DEMAPPER_TILE_SYMBOLS));

    steady_carrier steps[MAX_STEPS] = {0};
    const float step = step_of(work);
    const size_t n_steps = (size_t)fminf(2 * prior->range / step + 1, MAX_STEPS);
    for (size_t i = 0; i < n_steps; i++)
        steps[i] = best_in_step(&self, prior->centre + step * ((float)i - (float)n_steps / 2), prior);

    steady_carrier next = take_likeliest(steps, n_steps);
    const float least = next.score - RIVAL_NATS;
    for (int trial = 0; trial < MAX_TRIALS && next.score >= least; trial++) {
        const steady_carrier asked = ask_checks(&self, next);
        if (asked.score > SURE_DEVIATIONS) {
            const steady_carrier best = climb_checks(&self, asked);
            correct_for(&self, best);
            *frequency = best.frequency;
            return true;
        }
        next = take_likeliest(steps, n_steps);
    }
    return false;
}
