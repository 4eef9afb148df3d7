#include "rx/dsp/demod/demodulator.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/demod/coarse_demapper.h"
#include "rx/dsp/demod/liquid_demapper.h"
#include "rx/dsp/demod/noisy/noisy_carrier.h"
#include "rx/dsp/demod/steady_search.h"
#include "rx/dsp/demod/work_space.h"

/* Es/N0 over what the frame needs. Decoding twice costs far more than estimating well once. */
#define HOPELESS_MARGIN 0.7f /* -1.5 dB: below it, only the quick guess. */
#define COARSE_MARGIN 0.56f  /* -2.5 dB: below it, the host demaps dense constellations coarsely. */
#define FAIR_MARGIN 0.9f     /* -0.5 dB: below it, only one attempt. */
#define AMPLE_MARGIN 1.25f   /* 1 dB: from it, the quick guess first. */

#define QUICK_WALK_DEG 0.2f
#define CLEAR_LEAD_NATS 8.0f
#define LEAST_FREQUENCY_ERROR 1e-6
#define MOST_TURNS_IN_CELL 0.15f /* Of any harmonic. Past it, the cells are loaded again. */

enum {
    MAX_RANKS = DEMODULATOR_ATTEMPTS - 2 - MAX_NOISY_ATTEMPTS, /* Hypotheses that are tried on one frame. */
    PILOTED_DATA_RUN = 2048, /* Known symbols this close tell the frequency by themselves, */
    PILOTED_RUNS = 8,        /* given this many runs. */

    QUICK_ROUNDS = 2,
    QUICK_LEVEL_SYMBOLS = 1024,
    THOROUGH_ROUNDS = 4,
    THOROUGH_LEVEL_SYMBOLS = 8192,
    LEVEL_POINTS = 64, /* Larger constellations take fewer symbols, in the same time. It costs 0.005 dB. */
    FIRST_TRUSTED_SYMBOLS = 128, /* About as far as a sync word's own frequency carries the phase. */
};

TWIN void demodulator_lay_out(demodulator *self, arena *memory, size_t max_symbols)
{
    cells_init(&self->cells, memory, max_symbols);
    levels_init(&self->levels, memory, max_symbols);
    evidence_init(&self->evidence, &self->cells, memory, max_symbols);
    frequency_search_init(&self->search, memory, max_symbols);
    phase_tracker_init(&self->tracker, &self->cells, memory, max_symbols);
    /* The tracker is done by the time they are written, and its rows take 16 bytes a symbol. */
    self->planes = (int8_t *)self->tracker.likelihood;
}

/* False if nothing is left of the frame. */
TWIN static bool load(demodulator *self)
{
    cells_load(&self->cells, self->frame, &self->carrier);
    levels_measure(&self->levels, &self->cells, self->frame->constellation, self->method);
    evidence_from_known(&self->evidence);
    if (isnan(self->levels.noise))
        return false;
    if (self->method != LEVEL_FROM_KNOWN_SYMBOLS)
        evidence_add_harmonics(&self->evidence, self->frame->constellation, self->levels.noise);
    return true;
}

TWIN static size_t longest_data_run(const symbol_frame *frame)
{
    size_t longest = 0;
    for (size_t run = 1; run < frame->n_known_runs; run++)
        longest = MAX(longest, frame->known[run].first - frame->known[run - 1].first);
    return longest;
}

TWIN static frequency_prior given_prior(const symbol_frame *frame)
{
    const double error = fmin(fmax(frame->carrier.frequency_error, LEAST_FREQUENCY_ERROR), MAX_SEARCH_RANGE);
    return (frequency_prior){.deviation = (float)(error / 4), .range = (float)error};
}

/* As far as the first known run could mislead anyone: four deviations, at the Cramer-Rao bound. */
TWIN static frequency_prior doubting_prior(const demodulator *self)
{
    const double length = (double)self->frame->known[0].n_symbols;
    const double run_error = 4 * sqrt(6 * self->levels.noise / (length * length * length)) / (2 * M_PI);
    frequency_prior prior = given_prior(self->frame);
    prior.range = (float)fmin(fmax(1.5 * prior.range, run_error), MAX_SEARCH_RANGE);
    return prior;
}

/* True if the likeliest frequency has no close rival. */
TWIN static bool guess_quickly(demodulator *self, hypothesis *guess)
{
    const size_t data_run = longest_data_run(self->frame);
    const bool piloted = data_run <= PILOTED_DATA_RUN && self->frame->n_known_runs >= PILOTED_RUNS;
    const frequency_prior prior = given_prior(self->frame);
    frequency_search_run(&self->search, &self->evidence, piloted ? 1 : self->evidence.n_terms, data_run,
                         &prior);
    const frequency_candidate *best = self->search.found.ranked;
    *guess = (hypothesis){.offset = {best->frequency, 0}, .walk_deg = QUICK_WALK_DEG};
    return self->search.found.count == 1 || best[0].score - best[1].score > CLEAR_LEAD_NATS;
}

TWIN static void guess_thoroughly(demodulator *self, hypothesis_list *guesses)
{
    const frequency_prior prior = doubting_prior(self);
    frequency_search_run(&self->search, &self->evidence, self->evidence.n_terms,
                         longest_data_run(self->frame), &prior);
    weigh_hypotheses(guesses, &self->tracker, &self->evidence, &self->search.found, &prior);
}

TWIN static void smooth(demodulator *self, const hypothesis *guess, tracking_grain grain)
{
    phase_tracker_observe(&self->tracker, &self->evidence, guess->offset, grain);
    phase_tracker_take_fork(&self->tracker, &guess->fork);
    phase_tracker_filter(&self->tracker, guess->walk_deg);
    phase_tracker_smooth(&self->tracker);
}

TWIN static void track_and_correct(demodulator *self, const hypothesis *guess, tracking_grain grain)
{
    smooth(self, guess, grain);
    cells_correct(&self->cells, self->frame, phase_tracker_phases(&self->tracker));
    const carrier_offset left = phase_tracker_refit(&self->tracker, self->frame->n_symbols, false);
    TEAM_ONCE(self->carrier.frequency += left.frequency);
}

/* Corrects the phase that soft decisions on the first `n_symbols` show, and carries its slope beyond them. */
TWIN static void follow_decisions(demodulator *self, size_t n_symbols, float walk_deg)
{
    /* A slope needs several steps, even on a short stretch. */
    const tracking_grain grain = n_symbols < self->frame->n_symbols ? TRACK_FINELY : TRACK_NORMALLY;
    evidence_from_known(&self->evidence);
    evidence_add_decisions(&self->evidence, self->frame->constellation, n_symbols);
    const hypothesis level = {.walk_deg = walk_deg};
    smooth(self, &level, grain);
    const hypothesis sloped = {.offset = phase_tracker_refit(&self->tracker, n_symbols, false),
                               .walk_deg = walk_deg};
    track_and_correct(self, &sloped, grain);
}

/* Soft decisions sharpen the levels where the envelope could not give them, and the phase where the
 * harmonics could not. With no harmonics, only those near the first known run can be trusted at first,
 * and the slope must settle on them before it is carried further. */
TWIN static void refine_by_decisions(demodulator *self, float walk_deg, bool thorough)
{
    const symbol_frame *frame = self->frame;
    const bool by_known = self->method == LEVEL_FROM_KNOWN_SYMBOLS;
    for (size_t n_trusted = FIRST_TRUSTED_SYMBOLS; by_known && n_trusted < frame->n_symbols;
         n_trusted += n_trusted / 2)
        for (int round = 0; round < THOROUGH_ROUNDS; round++)
            follow_decisions(self, n_trusted, walk_deg);

    /* A strong frame needs no more than part of what the harmonics could say, unless its data may mislead. */
    const bool phase_too =
        by_known || (self->evidence.harmonics.is_partial && (thorough || frame->n_scrambled == 0));
    const size_t n_level_symbols = (size_t)(thorough ? THOROUGH_LEVEL_SYMBOLS : QUICK_LEVEL_SYMBOLS) /
                                   divide_up(constellation_size(frame->constellation), LEVEL_POINTS);
    const int n_rounds = thorough || phase_too ? THOROUGH_ROUNDS : QUICK_ROUNDS;
    for (int round = 0; round < n_rounds; round++) {
        if (phase_too)
            follow_decisions(self, frame->n_symbols, walk_deg);
        if (self->method != LEVEL_FROM_ENVELOPE)
            levels_refine(&self->levels, &self->cells, frame->constellation, n_level_symbols);
    }
}

TWIN static void correct(demodulator *self, hypothesis guess, bool thorough)
{
    const float order = (float)evidence_highest_order(&self->evidence);
    if (fabsf(guess.offset.frequency) * order * CELL_SYMBOLS > MOST_TURNS_IN_CELL) {
        TEAM_ONCE(self->carrier.frequency += guess.offset.frequency);
        guess.offset.frequency = 0;
        load(self);
    }
    const tracking_grain quick = order <= TRACKER_COARSE_ORDER && self->method == LEVEL_FROM_ENVELOPE
                                     ? TRACK_COARSELY
                                     : TRACK_NORMALLY;
    track_and_correct(self, &guess, thorough ? TRACK_FINELY : quick);
    refine_by_decisions(self, guess.walk_deg, thorough);
}

/* Data that is not scrambled may favour some points, which misleads the harmonics and the levels; and
 * an irregular constellation may show no harmonic worth the name. */
TWIN static bool correct_by_known_symbols(demodulator *self)
{
    const bool harmonics_suffice = self->method == LEVEL_FROM_ENVELOPE && self->evidence.n_terms > 1;
    if (self->frame->n_scrambled > 0 || harmonics_suffice)
        return false;
    TEAM_ONCE(self->method = LEVEL_FROM_KNOWN_SYMBOLS);
    if (!load(self))
        return false;
    hypothesis guess;
    guess_quickly(self, &guess);
    correct(self, guess, true);
    return true;
}

TWIN static bool is_worth_retrying(const demodulator *self)
{
    return 1 / self->levels.noise >= FAIR_MARGIN * self->frame->needed_esn0;
}

#ifndef __CUDACC__
static loaded_frame describe_loaded(demodulator *self)
{
    const frequency_prior prior = doubting_prior(self);
    const size_t data_run = longest_data_run(self->frame);
    frequency_search_run(&self->search, &self->evidence, self->evidence.n_terms, data_run, &prior);
    return (loaded_frame){.frame = self->frame,
                          .code = self->code,
                          .evidence = &self->evidence,
                          .noise = self->levels.noise,
                          .searched_frequency = self->search.found.ranked[0].frequency,
                          .longest_data_run = data_run};
}

/* Returns what number the attempt has once those for a noisy carrier are left out; 0 if it is one of them, or
 * if no others are worth making. Data that is not scrambled can pass for phase noise, so it gets them all. */
static unsigned correct_noisy_carrier(demodulator *self, unsigned attempt)
{
    if (self->frame->is_real)
        return attempt;
    const loaded_frame loaded = describe_loaded(self);
    const noisy_attempt made = noisy_carrier_attempt(self->noisy, &loaded, attempt - 1, self->planes);
    if (!made.phases)
        return made.rules_out_cells && self->frame->n_scrambled > 0 ? 0 : attempt - made.n_attempts;
    cells_correct(&self->cells, self->frame, made.phases);
    self->carrier.frequency += made.frequency;
    self->has_planes = true;
    return 0;
}

/* False if it finds nothing but what the first `n_tried` of the guesses were. */
static bool correct_steady_carrier(demodulator *self, const hypothesis_list *guesses, size_t n_tried)
{
    const frequency_prior prior = doubting_prior(self);
    float frequency;
    if (!steady_search(self, &prior, &frequency) ||
        has_steady_hypothesis(guesses, n_tried, frequency, steady_search_tolerance(self)))
        return false;
    self->carrier.frequency += frequency;
    refine_by_decisions(self, 0, true);
    return true;
}
#endif

/* A frame's attempts are, in order: the quick guess, if the frame is strong and the guess clear; the
 * likeliest hypotheses; and a steady carrier that the code agrees with, or else the known symbols alone.
 * Those for a noisy carrier come straight after the first.
 */
TWIN static bool correct_for_attempt(demodulator *self, unsigned attempt)
{
    const float needed = self->frame->needed_esn0, esn0 = 1 / self->levels.noise;
    const bool hopeless = esn0 < HOPELESS_MARGIN * needed;
    if (attempt > 0 && !is_worth_retrying(self))
        return false;
#ifndef __CUDACC__
    if (attempt > 0) {
        attempt = correct_noisy_carrier(self, attempt);
        if (attempt == 0)
            return self->has_planes;
    }
#endif
    hypothesis guess;
    const bool is_clear = (hopeless || esn0 >= AMPLE_MARGIN * needed) && guess_quickly(self, &guess);
    if (attempt == 0 && (is_clear || hopeless)) {
        correct(self, guess, false);
        return true;
    }

    const size_t rank = is_clear ? attempt - 1 : attempt;
    TEAM_LOCAL hypothesis_list guesses;
    guess_thoroughly(self, &guesses);
    if (rank > 0)
        add_slipped_hypotheses(&guesses, &self->tracker, &self->evidence);
    const size_t n_ranks = MIN(guesses.count, (size_t)MAX_RANKS);
#ifndef __CUDACC__
    if (rank == n_ranks && self->code)
        return correct_steady_carrier(self, &guesses, n_ranks);
#endif
    if (rank >= n_ranks)
        return rank == n_ranks && correct_by_known_symbols(self);
    correct(self, guesses.ranked[rank], true);
    return true;
}

VECTORISED static void copy_run(int8_t *restrict llr, const int8_t *restrict planes, size_t plane_length,
                                size_t count, bool is_last, const symbol_frame *frame)
{
    const llr_order *order = &frame->order;
    const size_t stride = order->symbol_stride;
    const unsigned n_bits = frame->constellation->n_bits;
    if (n_bits == 2 && stride == 2 && order->first_of_bit[1] == order->first_of_bit[0] + 1) {
        llr += order->first_of_bit[0]; /* QPSK has the most symbols, so it gets a loop that vectorises. */
        TEAM_FOR (i, count) {
            llr[2 * i] = planes[i];
            llr[2 * i + 1] = planes[plane_length + i];
        }
        return;
    }
    for (unsigned bit = 0; bit < n_bits; bit++, planes += plane_length) {
        int8_t *first = llr + order->first_of_bit[bit];
        if (stride == 1)
            TEAM_FOR (i, count - (is_last ? order->n_padding[bit] : 0))
                first[i] = planes[i];
        else
            TEAM_FOR (i, count)
                first[i * stride] = planes[i];
    }
}

TWIN static void write_llrs(demodulator *self, int8_t *llr)
{
    const symbol_frame *frame = self->frame;
    const noisy_symbols symbols = {self->cells.data, self->cells.precision,
                                   round_up(frame->n_symbols, DEMAPPER_TILE_SYMBOLS)};
#ifdef __CUDACC__
    demap_exact(self->planes, frame->constellation, &symbols);
#else
    const float esn0 = 1 / self->levels.noise;
    const bool is_coarse = esn0 < COARSE_MARGIN * frame->needed_esn0 &&
                           coarse_demapping_pays(frame->constellation, symbols.count);
    if (!self->has_planes && is_coarse)
        demap_coarsely(self->planes, frame->constellation, &symbols, esn0);
    else if (!self->has_planes)
        demap_exact(self->planes, frame->constellation, &symbols);
    /* With no memory for liquid-dsp's modem, the frame is erased: it fails, and is counted. */
    if (frame->liquid_soft_bits && !demap_liquid(self->planes, frame->constellation, &symbols))
        memset(self->planes, 0, symbols.count * frame->constellation->n_bits);
#endif

    const known_run *last = &frame->known[frame->n_known_runs - 1];
    const size_t data_end = last->first + last->n_symbols < frame->n_symbols ? frame->n_symbols : last->first;
    for (size_t run = 0; run < frame->n_known_runs; run++) {
        const size_t first = frame->known[run].first + frame->known[run].n_symbols;
        const size_t end = run + 1 < frame->n_known_runs ? frame->known[run + 1].first : frame->n_symbols;
        copy_run(llr, self->planes + first, symbols.count, end - first, end == data_end, frame);
        llr += (end - first) * frame->order.symbol_stride;
    }
}

TWIN static void begin_attempt(demodulator *self, const symbol_frame *frame)
{
    self->frame = frame;
    self->carrier = frame->carrier;
    self->method = has_constant_envelope(frame->constellation) ? LEVEL_FROM_ENVELOPE : LEVEL_FROM_DATA_POWER;
#ifndef __CUDACC__
    self->has_planes = false;
#endif
}

TWIN bool demodulate(demodulator *self, const symbol_frame *frame, unsigned attempt, int8_t *llr,
                     demodulator_result *result)
{
    TEAM_ONCE(begin_attempt(self, frame));
    if (load(self)) {
        if (!correct_for_attempt(self, attempt))
            return false;
    } else if (attempt == 0) {
        TEAM_FOR (i, self->cells.n_cells * CELL_SYMBOLS)
            self->cells.precision[i] = 0;
    } else {
        return false;
    }
    write_llrs(self, llr);
    *result = (demodulator_result){-10 * log10f(self->levels.noise), self->carrier.frequency};
    return true;
}

#ifndef __CUDACC__
bool demodulate_codeword(demodulator *self, const symbol_frame *frame, const qcrx_code *code,
                         unsigned attempt, int8_t *llr, demodulator_result *result)
{
    self->code = code;
    const bool has_offer = demodulate(self, frame, attempt, llr, result);
    self->code = NULL;
    return has_offer;
}

void demodulator_find_phase(demodulator *self, const symbol_frame *frame, int8_t *llr)
{
    begin_attempt(self, frame);
    if (load(self) && is_worth_retrying(self))
        correct_noisy_carrier(self, 1);
    if (!self->has_planes)
        demodulate(self, frame, 0, llr, &(demodulator_result){0});
}

bool demodulator_follow_known(demodulator *self, const symbol_frame *frame)
{
    begin_attempt(self, frame);
    if (!load(self))
        return false;
    evidence_from_known(&self->evidence);
    hypothesis guess;
    guess_quickly(self, &guess);
    track_and_correct(self, &guess, TRACK_NORMALLY);
    return true;
}

float demodulator_measure_walk_deg(demodulator *self, const symbol_frame *frame)
{
    begin_attempt(self, frame);
    if (frame->is_real || !load(self))
        return NAN;
    const loaded_frame loaded = describe_loaded(self);
    return noisy_carrier_measure_deg(self->noisy, &loaded);
}
#endif

TWIN bool demodulator_is_hopeless(const symbol_frame *frame, float esn0_db)
{
    return powf(10, esn0_db / 10) < HOPELESS_MARGIN * frame->needed_esn0;
}

TWIN size_t demodulator_plot(const demodulator *self, complex_float *points, size_t capacity)
{
    const cell_frame *cells = &self->cells;
    const size_t stride = divide_up(cells->n_symbols, capacity);
    size_t count = 0;
    for (size_t place = 0; place < cells->n_symbols; place += stride)
        if (cells->precision[place] > 0)
            lane_set(points, count++, split_get(cells->data, place));
    return count;
}
