#include "rx/dvbs2/sync/frame_sync.h"

#include "base/arith.h"
#include "rx/dvbs2/sync/emission.h"
#include "rx/dvbs2/sync/header_paths.h"
#include "rx/dvbs2/sync/vlsnr_handover.h"

enum {
    MENDING_SYMBOLS = 2 * DVBS2_MAX_FRAME_SYMBOLS,  /* After that, lock counts as lost. */
    PATIENCE_SYMBOLS = 3 * DVBS2_MAX_FRAME_SYMBOLS, /* With no header, before the carrier is sought anew. */
    /* The same among faint frames, of which only a few may be VL-SNR ones. */
    FAINT_PATIENCE_SYMBOLS = 16 * DVBS2_MAX_FRAME_SYMBOLS,
    /* The search for those costs more, so it lags until a PLHEADER has had its chance. */
    VLSNR_LAG_SYMBOLS = DVBS2_MAX_FRAME_SYMBOLS + 2 * DVBS2_HEADER_SYMBOLS,
    MOST_UNLINKED = 24,   /* So many lone headers mean that the symbol rate is wrong. */
    SEARCH_PLACES = 1024, /* Interpolated at a time. */
    MAX_CHAIN = FRAME_SYNC_LOOK_BACK / DVBS2_MIN_FRAME_SYMBOLS + 2,
    EARLIER_WITNESSES = 3, /* Headers of the same mode before a candidate, that are heard in its favour. */
};

/* Scores. A search tries about e^8 headers and frequencies at each place, and a reading e^5.5. */
static const float CANDIDATE_SCORE = 20;
static const float SURE_SCORE = 45;     /* Locks alone. Noise: once in 10^16 symbols. */
static const float PAIR_SCORE = 52;     /* The same, for a candidate and the header that it points to. */
static const float LAST_SCORE = 28;     /* For a run's last frame, which nothing can confirm. */
static const float EXPECTED_SCORE = 12; /* Noise: once in 700 readings. Missed at -2.15 dB: once in 10^6. */
static const float EARLIER_SCORE = 14;
/* A header of its neighbour's mode is one hypothesis in place of e^5.5, and so needs that much less. */
static const float SAME_MODE_CREDIT = 4.5f;
static const float WITNESS_COST = 3;
static const float DOMINANT_SCORE = 75; /* The header holds over half the power, so no path is stronger. */
static const float BLURRED_SCORE_RATIO = 0.6f, FADED_SCORE_RATIO = 0.15f;

static const double TRACKED_RANGE = 0.012, STEP_RANGE = 0.11; /* Cycles a symbol. */
static const double READING_RANGE = 0.003; /* An error in frequency that costs a header 1 dB. */

typedef struct {
    uint64_t place;
    header_match match;
} placed_header;

void frame_sync_init(frame_sync *sync, front_end *front, gold_scout *scout, vlsnr_chain *vlsnr, logger log)
{
    *sync = (frame_sync){.front = front, .scout = scout, .vlsnr = vlsnr, .log = log};
    header_detector_init(&sync->detector);
}

void frame_sync_forget(frame_sync *sync)
{
    const uint64_t n_losses = sync->n_losses, n_reserved_frames = sync->n_reserved_frames;
    frame_sync_init(sync, sync->front, sync->scout, sync->vlsnr, sync->log);
    vlsnr_chain_forget(sync->vlsnr);
    sync->n_losses = n_losses;
    sync->n_reserved_frames = n_reserved_frames;
}

typedef struct {
    float complex symbols[DVBS2_HEADER_SYMBOLS];
} received_header;

/* In lock, these are the only symbols that track makes. */
static received_header interpolate_header(const pass *run, uint64_t place)
{
    received_header header;
    front_end_read(run->sync->front, false, place, DVBS2_HEADER_SYMBOLS, header.symbols);
    return header;
}

static bool holds_header(const pass *run, uint64_t place)
{
    return place + DVBS2_HEADER_SYMBOLS <= run->window.end;
}

static dvbs2_mode mode_of(const header_match *match)
{
    dvbs2_mode mode;
    dvbs2_mode_of_pls(&mode, match->pls);
    return mode;
}

static double frequency_at(const frame_sync *sync, uint64_t place)
{
    return carrier_model_at(&sync->carrier, (double)place).frequency;
}

bool frame_sync_expects(const frame_sync *sync, header_hypothesis *carrier)
{
    if (sync->state != SYNC_FOLLOWING)
        return false;
    header_hypothesis_init(carrier, &sync->detector, frequency_at(sync, sync->place), sync->inverted);
    return true;
}

/* Reads a header at `frequency`, and searches round that if the drift leaves it in doubt by `range`. */
static header_match read_within(const pass *run, const received_header *header, double frequency,
                                double range, bool inverted)
{
    const header_detector *detector = &run->sync->detector;
    const header_match match = header_read(detector, header->symbols, frequency, inverted);
    header_match found;
    const bool is_found = range > READING_RANGE &&
                          header_search(detector, header->symbols, 1, frequency, fmin(range, STEP_RANGE),
                                        MAX(CANDIDATE_SCORE, match.score), &found) == 0;
    return is_found && found.inverted == inverted ? found : match;
}

/* The header at `place`, on the carrier of another that the model has not learnt from. */
static header_match read_beside(const pass *run, const placed_header *known, uint64_t place)
{
    const carrier_model *carrier = &run->sync->carrier;
    const double distance = (double)place - (double)known->place;
    const received_header header = interpolate_header(run, place);
    return read_within(run, &header, known->match.frequency + carrier_model_drift(carrier) * distance,
                       carrier_model_drift_error(carrier, (double)place) * fabs(distance),
                       known->match.inverted);
}

/* Also gives the header's symbols. */
static header_match read_at(const pass *run, uint64_t place, received_header *header)
{
    const frame_sync *sync = run->sync;
    *header = interpolate_header(run, place);
    const carrier_estimate carrier = carrier_model_at(&sync->carrier, (double)place);
    return read_within(run, header, carrier.frequency, carrier.frequency_error, sync->inverted);
}

/* A step in frequency blurs a header, or makes it read as another. Returns a far clearer reading if there is
 * one. */
static header_match read_past_step(const pass *run, const received_header *header, header_match match)
{
    header_match clearer;
    const float least_score = MAX(SURE_SCORE, match.score / BLURRED_SCORE_RATIO);
    const bool is_found = header_search(&run->sync->detector, header->symbols, 1, match.frequency, STEP_RANGE,
                                        least_score, &clearer) == 0;
    return is_found && clearer.inverted == match.inverted ? clearer : match;
}

/* Echoes leave a header weaker than its frame, once that is equalised. So a doubtful one is also read as
 * being of its neighbour's mode. */
static header_match favour_mode(const received_header *header, header_match match, uint8_t pls)
{
    if (match.score >= SURE_SCORE)
        return match;
    header_match same = header_read_as(header->symbols, match, pls);
    same.score = MIN(same.score + SAME_MODE_CREDIT, MAX(match.score, EARLIER_SCORE + 1));
    return same.score >= match.score ? same : match;
}

/* Each header counts once, though a chain that was walked back is read again on the way forward. */
static void learn_from(const pass *run, uint64_t place, const received_header *header,
                       const header_match *match)
{
    carrier_model *carrier = &run->sync->carrier;
    if (!carrier->has_measurement || (double)place > carrier->time)
        carrier_model_update(carrier, (double)place, header_measure(header->symbols, match));
}

/* `next` is NULL if no header follows the current frame. */
static void emit_frame(const pass *run, const header_match *next)
{
    const frame_sync *sync = run->sync;
    const double middle = (double)sync->place + (double)sync->mode.n_symbols / 2;
    dvbs2_frame *frame = dvbs2_take_frame(run->frames, sync->front, &sync->carrier, middle, sync->inverted);
    frame->base.first_sample = front_end_sample_of(sync->front, sync->place);
    frame->mode = sync->mode;
    frame->gold = gold_scout_choice(sync->scout);
    frame->has_next_header = next;
    frame->next_pls = next ? next->pls : 0;
    const size_t n_symbols = sync->mode.n_symbols + (next ? DVBS2_HEADER_SYMBOLS : 0);
    symbol_store_lend(run->window.store, sync->place, n_symbols, &frame->timing);
    run->frames->emit(run->frames->context, &frame->base);
}

/* A header that comes just after a jump in the timing may be sampled between its symbols, and then counted
 * one symbol away from its own frame. A far clearer header at the frame's end shows where that lies. */
static header_match realign_frame(const pass *run, received_header *header)
{
    frame_sync *sync = run->sync;
    for (uint64_t place = MAX(sync->place, sync->floor + 1) - 1; place <= sync->place + 1; place++) {
        const uint64_t next_place = place + sync->mode.n_symbols;
        const header_match next =
            holds_header(run, next_place) ? read_at(run, next_place, header) : (header_match){0};
        if (next.score > SURE_SCORE && sync->score < BLURRED_SCORE_RATIO * next.score) {
            sync->place = place;
            return next;
        }
    }
    return (header_match){0};
}

static void stand_at(frame_sync *sync, uint64_t place, const header_match *match)
{
    sync->place = place;
    sync->floor = MAX(place, sync->floor + 1) - 1;
    sync->mode = mode_of(match);
    sync->score = match->score;
}

/* The header after the current frame, and its symbols. Its score is 0 if there is none. */
static header_match read_next_header(const pass *run, received_header *header)
{
    const frame_sync *sync = run->sync;
    const uint64_t place = sync->place + sync->mode.n_symbols;
    if (!holds_header(run, place))
        return (header_match){0};
    header_match next = read_at(run, place, header);
    if (next.score < BLURRED_SCORE_RATIO * sync->score)
        next = read_past_step(run, header, next);
    next = favour_mode(header, next, sync->mode.pls);
    /* One far weaker than the last may be chance. If it is true, the search will come back to it. */
    return next.score >= MAX(EXPECTED_SCORE, FADED_SCORE_RATIO * sync->score) ? next
                                                                              : realign_frame(run, header);
}

static void count_reserved_frame(frame_sync *sync)
{
    sync->n_reserved_frames++;
    if (sync->has_named[sync->mode.pls])
        return;
    sync->has_named[sync->mode.pls] = true;
    log_line(&sync->log, "stepping over frames of PLS %u, which DVB-S2X reserves (%zu symbols each)",
             sync->mode.pls, sync->mode.n_symbols);
}

/* Shows the scout the current frame, and any after it that it waits for. False if it needs more symbols. */
static bool settle_scrambling(const pass *run)
{
    const frame_sync *sync = run->sync;
    gold_scout_examine(
        sync->scout, sync->front,
        &(sighted_frame){sync->place, &sync->mode, frequency_at(sync, sync->place), sync->inverted, NULL});
    for (uint64_t place; gold_scout_waits(sync->scout, sync->front, sync->place, &place);) {
        received_header header;
        const header_match match =
            holds_header(run, place) ? read_at(run, place, &header) : (header_match){0};
        const dvbs2_mode mode = mode_of(&match);
        const bool is_whole = place + mode.n_symbols <= run->window.end;
        if (!is_whole && !run->window.is_finished)
            return false;
        if (!is_whole || match.score < EXPECTED_SCORE)
            break;
        gold_scout_examine(sync->scout, sync->front,
                           &(sighted_frame){place, &mode, match.frequency, sync->inverted, NULL});
    }
    gold_scout_stop_waiting(sync->scout);
    return true;
}

/* False if it needs more symbols. */
static bool follow_vlsnr(const pass *run)
{
    frame_sync *sync = run->sync;
    if (!handover_follow(run))
        return false;
    if (sync->state != SYNC_MENDING || !holds_header(run, sync->missing))
        return true;
    received_header header;
    const header_match next = read_at(run, sync->missing, &header);
    if (next.score >= EARLIER_SCORE) {
        learn_from(run, sync->missing, &header, &next);
        stand_at(sync, sync->missing, &next);
        sync->hopeful_since = (int64_t)sync->place;
        sync->state = SYNC_FOLLOWING;
    }
    return true;
}

/* Emits the current frame and steps to the next. False if it needs more symbols. */
static bool follow_chain(const pass *run)
{
    frame_sync *sync = run->sync;
    const uint64_t end = sync->place + sync->mode.n_symbols;
    if (run->window.is_finished ? end > run->window.end : !holds_header(run, end + 1))
        return false;
    if (handover_look_behind(run))
        return true;
    if (!settle_scrambling(run))
        return false;
    received_header header;
    const header_match next = read_next_header(run, &header);
    const uint64_t next_place = sync->place + sync->mode.n_symbols;
    const bool is_linked = next.score > 0;
    if (is_linked)
        learn_from(run, next_place, &header, &next);
    if (sync->mode.kind == DVBS2_DATA)
        emit_frame(run, is_linked ? &next : NULL);
    sync->n_dummy_frames += sync->mode.kind == DVBS2_DUMMY && is_linked;
    if (sync->mode.kind == DVBS2_RESERVED && (is_linked || sync->score >= LAST_SCORE))
        count_reserved_frame(sync);

    /* Among lone headers, one faint link may be the side lobe of a header nearby. */
    const bool gives_hope = is_linked && (sync->n_unlinked == 0 || next.score >= CANDIDATE_SCORE);
    sync->n_unlinked = gives_hope ? 0 : sync->n_unlinked + !is_linked;
    if (gives_hope)
        sync->hopeful_since = (int64_t)next_place;
    if (is_linked) {
        stand_at(sync, next_place, &next);
    } else {
        /* If samples were lost, the next header lies within what seemed to be this frame. */
        sync->floor = sync->place += DVBS2_HEADER_SYMBOLS;
        sync->missing = next_place;
        sync->state = SYNC_MENDING;
    }
    return true;
}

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
        header_match match = read_beside(run, later, place);
        if (mode.n_symbols == mode_of(&later->match).n_symbols) {
            const received_header header = interpolate_header(run, place);
            match = favour_mode(&header, match, later->match.pls);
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
        learn_from(run, chain[i].place, &header, &chain[i].match);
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
    found->match = favour_mode(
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
        stand_at(sync, first.place - sync->mode.n_symbols, &(header_match){.pls = sync->mode.pls});
    else
        stand_at(sync, first.place, &first.match);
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
    *match = read_past_step(run, &header, *match);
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
    const float next_score = read_beside(run, candidate, next_place).score;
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

/* Searches a stretch as far as the next candidate, and judges it. False if it needs more symbols. */
static bool search(const pass *run)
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

static void restart_numbering(const pass *run)
{
    frame_sync *sync = run->sync;
    if (sync->state != SYNC_SEARCHING)
        lose_lock(run);
    sync->hopeful_since -= (int64_t)sync->place;
    sync->place = sync->floor = 0;
    sync->n_unlinked = 0;
    front_end_start_model(sync->front, &sync->carrier);
    vlsnr_chain_restart(sync->vlsnr, &run->window);
}

static void complain(frame_sync *sync)
{
    sync->has_complained = true;
    log_line(
        &sync->log,
        "no lock: the carrier of %.0f baud at %+.0f Hz from the tuning has no DVB-S2 headers; it may be too "
        "weak, or another standard such as DVB-S%s",
        front_end_symbol_rate_hz(sync->front), front_end_carrier_hz(sync->front, 0),
        front_end_has_neighbours(sync->front) ? "" : "; try `frequency-offset` or `waveform = framed`");
}

static void give_up(const pass *run)
{
    frame_sync *sync = run->sync;
    if (sync->state != SYNC_SEARCHING)
        lose_lock(run);
    if (!sync->has_locked && !sync->has_complained)
        complain(sync);
    front_end_give_up(sync->front, sync->has_locked);
    sync->has_locked = false;
    vlsnr_chain_forget(sync->vlsnr);
    sync->hopeful_since = (int64_t)sync->place;
}

/* Giving up drops what the front end still holds, so that is hurried out and searched first. */
static void consider_giving_up(const pass *run)
{
    frame_sync *sync = run->sync;
    if (!front_end_is_past_acquisition(sync->front))
        sync->hopeful_since = (int64_t)sync->place;
    const int64_t patience = sync->state == SYNC_FAINT ? FAINT_PATIENCE_SYMBOLS : PATIENCE_SYMBOLS;
    const bool is_hopeless = (int64_t)sync->place > sync->hopeful_since + patience;
    const bool has_searched_all = sync->state != SYNC_FOLLOWING && !holds_header(run, sync->place);
    const bool is_futile = has_searched_all || sync->n_unlinked > MOST_UNLINKED;
    const bool ends_unlocked = run->window.is_finished && !sync->has_locked;
    if (ends_unlocked || (is_hopeless && sync->is_giving_up && is_futile))
        give_up(run);
    sync->is_giving_up = is_hopeless;
}

/* False if it needs more symbols. */
static bool take_step(const pass *run)
{
    if (run->sync->state == SYNC_FOLLOWING)
        return follow_chain(run);
    return run->sync->state == SYNC_IN_VLSNR ? follow_vlsnr(run) : search(run);
}

void frame_sync_track(frame_sync *sync, waveform_block *block, const frame_emitter *frames,
                      track_result *result)
{
    const bool is_in_vlsnr = sync->state == SYNC_IN_VLSNR || sync->state == SYNC_FAINT;
    const bool hurries = sync->state == SYNC_FOLLOWING || is_in_vlsnr || sync->is_giving_up;
    front_end_excuse_clock(sync->front, is_in_vlsnr && sync->vlsnr->is_faint);
    const pass run = {sync, front_end_advance(sync->front, block, hurries), frames};
    if (run.window.is_new)
        restart_numbering(&run);
    while (take_step(&run))
        ;
    if (run.window.is_finished && sync->state == SYNC_MENDING &&
        run.window.end > sync->missing + DVBS2_MIN_FRAME_SYMBOLS)
        lose_lock(&run);
    front_end_release(sync->front, sync->floor);
    front_end_follow(sync->front, &sync->carrier);
    consider_giving_up(&run);

    *result = (track_result){
        .locked = sync->state != SYNC_SEARCHING, .n_sync_losses = sync->n_losses, .inverted = sync->inverted};
    result->n_dummy_frames = sync->n_dummy_frames;
    result->n_reserved_frames = sync->n_reserved_frames;
    result->gold = gold_scout_choice(sync->scout);
    front_end_report(sync->front, result);
}
