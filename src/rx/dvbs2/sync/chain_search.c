#include "rx/dvbs2/sync/chain_search.h"

#include "base/arith.h"
#include "rx/dvbs2/sync/header_paths.h"
#include "rx/dvbs2/sync/header_reading.h"
#include "rx/dvbs2/sync/vlsnr_handover.h"

enum {
    MENDING_SYMBOLS = 2 * DVBS2_MAX_FRAME_SYMBOLS, /* After that, lock counts as lost. */
    /* The search for VL-SNR headers costs more, so it lags until a PLHEADER has had its chance. */
    VLSNR_LAG_SYMBOLS = DVBS2_MAX_FRAME_SYMBOLS + 2 * DVBS2_HEADER_SYMBOLS,
    SEARCH_PLACES = 1024, /* Interpolated at a time. */
    MAX_CHAIN = FRAME_SYNC_LOOK_BACK / DVBS2_MIN_FRAME_SYMBOLS + 2,
    EARLIER_WITNESSES = 3, /* Headers of the same mode before a candidate, that are heard in its favour. */
};

static const float PAIR_SCORE = 52; /* As SURE_SCORE, for a candidate and the header that it points to. */
static const float WITNESS_COST = 3;
static const float DOMINANT_SCORE = 75;    /* The header holds over half the power, so no path is stronger. */
static const double TRACKED_RANGE = 0.012; /* Cycles a symbol. */

/* The best header whose frame ends where `later` starts; its score is 0 if there is none. */
static placed_header header_before(const pass *run, const placed_header *later)
{
    const frame_sync *sync = run->sync;
    placed_header best = {0};
    size_t lengths[DVBS2_N_PLS], n_lengths = 0;
    for (unsigned pls = 0; pls < DVBS2_N_PLS; pls++) {
        dvbs2_mode mode;
        if (!dvbs2_mode_of_pls(&mode, pls) || later->place < sync->floor + mode.n_symbols)
            continue;
        size_t i = 0;
        while (i < n_lengths && lengths[i] != mode.n_symbols)
            i++;
        if (i < n_lengths)
            continue;
        lengths[n_lengths++] = mode.n_symbols;
        const uint64_t place = later->place - mode.n_symbols;
        header_match match = read_header_beside(run, later, place);
        if (mode.n_symbols == mode_of(&later->match).n_symbols) {
            const received_header header = interpolate_header(run, place);
            match = favour_header_mode(&header, match, later->match.pls);
        }
        if (match.score > MAX(EARLIER_SCORE, best.match.score) && mode_of(&match).n_symbols == mode.n_symbols)
            best = (placed_header){place, match};
    }
    return best;
}

/* Walks back from `found`, learns the carrier from the whole chain, and returns the earliest header. */
static placed_header walk_back(const pass *run, placed_header found)
{
    placed_header chain[MAX_CHAIN] = {found};
    size_t n_headers = 1;
    for (; n_headers < MAX_CHAIN; n_headers++) {
        chain[n_headers] = header_before(run, &chain[n_headers - 1]);
        if (chain[n_headers].match.score == 0)
            break;
    }
    for (size_t i = n_headers; i-- > 0;) {
        const received_header header = interpolate_header(run, chain[i].place);
        learn_from_header(run, chain[i].place, &header, &chain[i].match);
    }
    return chain[n_headers - 1];
}

/* The search stops at the first path that will do. This moves on to the strongest. */
static void take_strongest_path(const pass *run, placed_header *found, header_paths *paths)
{
    header_paths_measure(paths, run->sync->front, (symbol_range){run->sync->floor, run->window.end},
                         found->place, &found->match);
    if (paths->strongest == 0)
        return;
    found->place += paths->strongest;
    const received_header header = interpolate_header(run, found->place);
    found->match.frequency = header_measure(header.symbols, &found->match).frequency;
    found->match = favour_header_mode(
        &header,
        header_read(&run->sync->detector, header.symbols, found->match.frequency, found->match.inverted),
        found->match.pls);
}

static void lock_on(const pass *run, placed_header found)
{
    frame_sync *sync = run->sync;
    sync->inverted = found.match.inverted;
    header_paths paths = {0};
    if (found.match.score < DOMINANT_SCORE || sync->state == SYNC_MENDING)
        take_strongest_path(run, &found, &paths);
    const placed_header first = walk_back(run, found);
    if ((found.match.score < DOMINANT_SCORE || sync->state == SYNC_FAINT) &&
        handover_search(run, first.place, true))
        return;
    /* One unreadable header, in a hole that fits the last frame's length, was most likely the same again. */
    const bool fills_hole = sync->state == SYNC_MENDING && sync->missing >= sync->floor &&
                            header_paths_join(&paths, first.place, sync->missing + sync->mode.n_symbols) &&
                            first.place >= sync->floor + sync->mode.n_symbols;
    if (sync->state == SYNC_MENDING && !fills_hole && !header_paths_join(&paths, first.place, sync->missing))
        lose_lock(run);
    if (sync->state == SYNC_SEARCHING)
        gold_scout_restart(sync->scout);
    if (fills_hole)
        stand_at_header(sync, first.place - sync->mode.n_symbols, &(header_match){.pls = sync->mode.pls});
    else
        stand_at_header(sync, first.place, &first.match);
    sync->state = SYNC_FOLLOWING;
    sync->has_locked = true;
    sync->has_complained = false;
}

typedef enum { CANDIDATE_TRUE, CANDIDATE_FALSE, CANDIDATE_WAITS } verdict;

/* What the headers before a candidate add to its score, if they are of its mode. */
static float earlier_support(const pass *run, const placed_header *candidate)
{
    const size_t n_symbols = mode_of(&candidate->match).n_symbols;
    float support = 0;
    for (size_t i = 1; i <= EARLIER_WITNESSES && candidate->place >= run->sync->floor + i * n_symbols; i++) {
        const received_header header = interpolate_header(run, candidate->place - i * n_symbols);
        support += MAX(
            header_read_as(header.symbols, candidate->match, candidate->match.pls).score - WITNESS_COST, 0);
    }
    return support;
}

/* Also refines the candidate's frequency, and with it its PLS. */
static verdict judge_candidate(const pass *run, placed_header *candidate)
{
    if (!holds_header(run, candidate->place + HEADER_ECHO_SYMBOLS) && !run->window.is_finished)
        return CANDIDATE_WAITS;
    header_match *match = &candidate->match;
    const received_header header = interpolate_header(run, candidate->place);
    *match = read_header_past_step(run, &header, *match);
    const double frequency = header_measure(header.symbols, match).frequency;
    const header_match refined =
        header_read(&run->sync->detector, header.symbols, frequency, match->inverted);
    *match = refined.score > match->score ? refined : *match;
    if (match->score >= SURE_SCORE)
        return CANDIDATE_TRUE;
    if (run->sync->state == SYNC_FAINT)
        return CANDIDATE_FALSE;
    const uint64_t next_place = candidate->place + mode_of(match).n_symbols;
    if (!holds_header(run, next_place) && !run->window.is_finished)
        return CANDIDATE_WAITS;
    const bool is_last = run->window.is_finished && next_place <= run->window.end &&
                         next_place + DVBS2_MIN_FRAME_SYMBOLS > run->window.end;
    if (is_last && match->score >= LAST_SCORE)
        return CANDIDATE_TRUE;
    if (!holds_header(run, next_place))
        return CANDIDATE_FALSE;
    const float next_score = read_header_beside(run, candidate, next_place).score;
    const bool is_confirmed = next_score >= EXPECTED_SCORE &&
                              match->score + next_score + earlier_support(run, candidate) >= PAIR_SCORE;
    return is_confirmed ? CANDIDATE_TRUE : CANDIDATE_FALSE;
}

static void move_search_to(const pass *run, uint64_t place)
{
    frame_sync *sync = run->sync;
    sync->place = place;
    sync->floor = MAX(sync->floor, place - MIN(place, FRAME_SYNC_LOOK_BACK));
    if (sync->state == SYNC_MENDING && place > sync->missing + MENDING_SYMBOLS)
        lose_lock(run);
}

bool search_for_chain(const pass *run)
{
    frame_sync *sync = run->sync;
    const bool is_last = !holds_header(run, sync->place) && (run->window.is_finished || sync->is_giving_up);
    const uint64_t lag = is_last || sync->state == SYNC_FAINT ? 0 : MIN(sync->place, VLSNR_LAG_SYMBOLS);
    if (handover_search(run, sync->place - lag, is_last))
        return true;
    if (!holds_header(run, sync->place))
        return false;
    const size_t n_places = MIN(run->window.end - DVBS2_HEADER_SYMBOLS + 1 - sync->place, SEARCH_PLACES);
    float complex symbols[SEARCH_PLACES + DVBS2_HEADER_SYMBOLS - 1];
    front_end_read(sync->front, true, sync->place, n_places + DVBS2_HEADER_SYMBOLS - 1, symbols);
    const bool knows_carrier = sync->carrier.has_measurement && sync->state != SYNC_SEARCHING;
    const carrier_estimate carrier =
        carrier_model_at(&sync->carrier, (double)sync->place + (double)n_places / 2);
    const double range = fmax(knows_carrier ? TRACKED_RANGE : run->window.frequency_range,
                              fmin(carrier.frequency_error, STEP_RANGE));
    placed_header candidate;
    const size_t n_passed = header_search(&sync->detector, symbols, n_places, carrier.frequency, range,
                                          CANDIDATE_SCORE, &candidate.match);
    move_search_to(run, sync->place + n_passed);
    if (n_passed == n_places)
        return true;
    candidate.place = sync->place;
    verdict outcome = judge_candidate(run, &candidate);
    if (outcome == CANDIDATE_TRUE && candidate.match.score < DOMINANT_SCORE &&
        handover_doubts(run, candidate.place, candidate.match.frequency))
        outcome = CANDIDATE_FALSE;
    if (outcome == CANDIDATE_TRUE)
        lock_on(run, candidate);
    else if (outcome == CANDIDATE_FALSE)
        sync->place++;
    return outcome != CANDIDATE_WAITS;
}
