#include "rx/dvbs2/sync/frame_sync.h"

#include "base/arith.h"
#include "rx/dvbs2/sync/chain_search.h"
#include "rx/dvbs2/sync/emission.h"
#include "rx/dvbs2/sync/header_reading.h"
#include "rx/dvbs2/sync/vlsnr_handover.h"

enum {
    PATIENCE_SYMBOLS = 3 * DVBS2_MAX_FRAME_SYMBOLS, /* With no header, before the carrier is sought anew. */
    /* The same among faint frames, of which only a few may be VL-SNR ones. */
    FAINT_PATIENCE_SYMBOLS = 16 * DVBS2_MAX_FRAME_SYMBOLS,
    MOST_UNLINKED = 24, /* So many lone headers mean that the symbol rate is wrong. */
};

static const float FADED_SCORE_RATIO = 0.15f;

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
            holds_header(run, next_place) ? read_header_at(run, next_place, header) : (header_match){0};
        if (next.score > SURE_SCORE && sync->score < BLURRED_SCORE_RATIO * next.score) {
            sync->place = place;
            return next;
        }
    }
    return (header_match){0};
}

/* The header after the current frame, and its symbols. Its score is 0 if there is none. */
static header_match read_next_header(const pass *run, received_header *header)
{
    const frame_sync *sync = run->sync;
    const uint64_t place = sync->place + sync->mode.n_symbols;
    if (!holds_header(run, place))
        return (header_match){0};
    header_match next = read_header_at(run, place, header);
    if (next.score < BLURRED_SCORE_RATIO * sync->score)
        next = read_header_past_step(run, header, next);
    next = favour_header_mode(header, next, sync->mode.pls);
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
            holds_header(run, place) ? read_header_at(run, place, &header) : (header_match){0};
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
    const header_match next = read_header_at(run, sync->missing, &header);
    if (next.score >= EARLIER_SCORE) {
        learn_from_header(run, sync->missing, &header, &next);
        stand_at_header(sync, sync->missing, &next);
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
        learn_from_header(run, next_place, &header, &next);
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
        stand_at_header(sync, next_place, &next);
    } else {
        /* If samples were lost, the next header lies within what seemed to be this frame. */
        sync->floor = sync->place += DVBS2_HEADER_SYMBOLS;
        sync->missing = next_place;
        sync->state = SYNC_MENDING;
    }
    return true;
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
    const char *advice = "; try `frequency-offset`, `waveform = framed` or `waveform = wifi`";
    sync->has_complained = true;
    log_line(
        &sync->log,
        "no lock: the carrier of %.0f baud at %+.0f Hz from the tuning has no DVB-S2 headers; it may be too "
        "weak, or another standard such as DVB-S%s",
        front_end_symbol_rate_hz(sync->front), front_end_carrier_hz(sync->front, 0),
        front_end_has_neighbours(sync->front) ? "" : advice);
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
    return run->sync->state == SYNC_IN_VLSNR ? follow_vlsnr(run) : search_for_chain(run);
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
