#include "rx/dvbs2/scrambling/gold_scout.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/dsp/complex_math.h"
#include "rx/dvbs2/scrambling/gold_search.h"

enum { FAILURES_PER_DOUBLING = 4, MOST_DOUBLINGS = 24 };

/* The time between checks and the longest wait, and the least of each in symbols. */
static const double CHECK_PERIOD_S = 1, LEAST_CHECK_SYMBOLS = 1e6;
static const double WAIT_S = 2, LEAST_WAIT_SYMBOLS = 4 * DVBS2_MAX_FRAME_SYMBOLS;
static const double TRIAL_PERIODS = 0.75; /* Between the rates that are tried, at a frame's end. */

typedef enum {
    WITNESS_NONE,
    WITNESS_DUMMY,
    WITNESS_PILOTS,
    N_WITNESSES
} witness; /* The least trusted first. */

typedef struct {
    uint64_t due_place;
    unsigned n_failures; /* In a row. Each makes the next search rarer. */
} hearing;

struct gold_scout {
    dvbs2_options options;
    logger log;
    uint32_t code;
    dvbs2_pl_scrambler scrambler;
    int64_t told_code; /* -1: none. */

    /* Since the restart. */
    witness proof;
    bool may_wait;
    uint64_t examined_end;
    hearing of[N_WITNESSES];

    pilot_blocks pilots;
    dvbs2_pl_scrambler candidate;
    float work_space[DVBS2_N_ROOTS];
};

qcrx_status gold_scout_create(gold_scout **out, const waveform_options *options)
{
    gold_scout *scout = *out = calloc(1, sizeof *scout);
    if (!scout)
        return FAIL_OUT_OF_MEMORY();
    scout->options = dvbs2_options_of(options);
    scout->log = options->log;
    scout->code = scout->options.gold_code;
    scout->told_code = scout->options.gold_rule == GOLD_AWAITED ? -1 : (int64_t)scout->code;
    return dvbs2_pl_scrambler_init(&scout->scrambler, scout->code);
}

void gold_scout_destroy(gold_scout *scout)
{
    free(scout);
}

void gold_scout_restart(gold_scout *scout)
{
    if (scout->options.gold_rule == GOLD_PRESUMED && scout->code != scout->options.gold_code) {
        scout->code = scout->options.gold_code;
        dvbs2_pl_scrambler_init(&scout->scrambler, scout->code);
    }
    scout->proof = WITNESS_NONE;
    scout->may_wait = scout->options.gold_rule == GOLD_AWAITED;
    scout->examined_end = 0;
    scout->of[WITNESS_DUMMY] = scout->of[WITNESS_PILOTS] = (hearing){0};
}

gold_choice gold_scout_choice(const gold_scout *scout)
{
    if (scout->options.gold_rule == GOLD_FIXED)
        return (gold_choice){GOLD_GIVEN, scout->code};
    return (gold_choice){scout->proof == WITNESS_NONE ? GOLD_GUESSED : GOLD_FOUND, scout->code};
}

const uint8_t *gold_scout_scrambling(const gold_scout *scout)
{
    return scout->scrambler.quarter_turns;
}

static witness witness_in(const dvbs2_mode *mode)
{
    if (mode->vlsnr)
        return WITNESS_PILOTS;
    if (mode->kind == DVBS2_DUMMY)
        return WITNESS_DUMMY;
    return mode->kind == DVBS2_VLSNR || (mode->kind == DVBS2_DATA && mode->has_pilots) ? WITNESS_PILOTS
                                                                                       : WITNESS_NONE;
}

/* A dummy frame's body is read as pilot blocks end to end. */
static void read_pilots(pilot_blocks *pilots, front_end *front, const sighted_frame *frame)
{
    const bool is_dummy = witness_in(frame->mode) == WITNESS_DUMMY;
    for (pilots->n_blocks = 0; pilots->n_blocks < DVBS2_MAX_PILOT_BLOCKS; pilots->n_blocks++) {
        const size_t index = pilots->n_blocks;
        const size_t start =
            is_dummy ? DVBS2_HEADER_SYMBOLS + index * DVBS2_PILOT_SYMBOLS : dvbs2_pilot_block_start(index);
        if (start + DVBS2_PILOT_SYMBOLS >= frame->mode->n_symbols)
            break;
        float complex *block = pilots->symbols[index];
        pilots->starts[index] = start - DVBS2_HEADER_SYMBOLS;
        const own_timing *own = frame->timing;
        if (own)
            own->sampler->read(own->sampler->source, own->instant + (double)pilots->starts[index] * own->step,
                               DVBS2_PILOT_SYMBOLS, block);
        else
            front_end_read(front, false, frame->place + start, DVBS2_PILOT_SYMBOLS, block);
        turn_values(block, block, DVBS2_PILOT_SYMBOLS, 0, -frame->frequency);
        for (size_t i = 0; frame->inverted && i < DVBS2_PILOT_SYMBOLS; i++)
            block[i] = conjf(block[i]);
    }
}

/* Takes the code that the pilots prove, if there is one. */
static bool search(gold_scout *scout)
{
    uint32_t code;
    if (!dvbs2_gold_of_root(likeliest_root(&scout->pilots, scout->work_space), &code) ||
        dvbs2_pl_scrambler_init(&scout->candidate, code) != QCRX_OK ||
        !pilots_prove(&scout->pilots, &scout->candidate))
        return false;
    scout->code = code;
    scout->scrambler = scout->candidate;
    return true;
}

static bool settles_code(gold_scout *scout, front_end *front, const sighted_frame *frame)
{
    read_pilots(&scout->pilots, front, frame);
    return pilots_prove(&scout->pilots, &scout->scrambler) || search(scout);
}

/* A lone frame's symbol rate is measured on its pilots, which takes the code. So this tries other rates, from
 * the nearest outwards. */
static bool settles_code_at_another_rate(gold_scout *scout, front_end *front, sighted_frame frame)
{
    const own_timing given = *frame.timing;
    own_timing trial = given;
    frame.timing = &trial;
    for (int i = 1; i * TRIAL_PERIODS < given.end_error; i++) {
        for (int sign = -1; sign <= 1; sign += 2) {
            trial.step = given.step + sign * i * TRIAL_PERIODS / (double)frame.mode->n_symbols;
            if (settles_code(scout, front, &frame))
                return true;
        }
    }
    return false;
}

static void tell(gold_scout *scout)
{
    if (scout->told_code != scout->code)
        log_line(&scout->log, "%s show that the scrambling code is Gold %u (root %u)",
                 scout->proof == WITNESS_PILOTS ? "the pilots" : "the dummy frames", scout->code,
                 dvbs2_root_of_gold(scout->code));
    scout->told_code = scout->code;
}

static uint64_t symbols_in(const front_end *front, double seconds, double least_symbols)
{
    return (uint64_t)fmax(seconds * front_end_symbol_rate_hz(front), least_symbols);
}

static void hear(gold_scout *scout, front_end *front, const sighted_frame *frame, witness kind)
{
    hearing *own = &scout->of[kind];
    const uint64_t check_symbols = symbols_in(front, CHECK_PERIOD_S, LEAST_CHECK_SYMBOLS);
    const bool tries_rates =
        frame->timing && scout->proof == WITNESS_NONE && own->n_failures < FAILURES_PER_DOUBLING;
    if (settles_code(scout, front, frame) ||
        (tries_rates && settles_code_at_another_rate(scout, front, *frame))) {
        *own = (hearing){.due_place = frame->place + check_symbols};
        scout->proof = kind;
        tell(scout);
    } else {
        const unsigned n_doublings = MIN(own->n_failures / FAILURES_PER_DOUBLING, MOST_DOUBLINGS);
        own->due_place = frame->place + MIN((uint64_t)DVBS2_MIN_FRAME_SYMBOLS << n_doublings, check_symbols);
        own->n_failures++;
    }
}

void gold_scout_examine(gold_scout *scout, front_end *front, const sighted_frame *frame)
{
    if (scout->options.gold_rule == GOLD_FIXED || frame->place + DVBS2_HEADER_SYMBOLS < scout->examined_end)
        return;
    scout->examined_end = frame->place + frame->mode->n_symbols;
    const witness kind = witness_in(frame->mode);
    if (kind != WITNESS_NONE && kind >= scout->proof && frame->place >= scout->of[kind].due_place)
        hear(scout, front, frame, kind);
}

bool gold_scout_waits(const gold_scout *scout, const front_end *front, uint64_t place, uint64_t *next_place)
{
    *next_place = scout->examined_end;
    return scout->may_wait && scout->proof == WITNESS_NONE &&
           *next_place <
               place + MIN(symbols_in(front, WAIT_S, LEAST_WAIT_SYMBOLS), GOLD_SCOUT_MAX_WAIT_SYMBOLS);
}

void gold_scout_stop_waiting(gold_scout *scout)
{
    scout->may_wait = false;
}
