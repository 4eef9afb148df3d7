#include "rx/dvbs2/sync/vlsnr_handover.h"

#include <stdlib.h>

#include "base/arith.h"

enum { SLACK_SYMBOLS = 2 }; /* Between a VL-SNR header's instant and the symbol clock's. */

static vlsnr_pass vlsnr_pass_of(const pass *run)
{
    return (vlsnr_pass){run->sync->vlsnr, &run->window, &run->sync->carrier};
}

static void stand_in_vlsnr(const pass *run)
{
    frame_sync *sync = run->sync;
    const vlsnr_pass own = vlsnr_pass_of(run);
    sync->place = vlsnr_chain_body_place(&own);
    sync->floor = MAX(sync->floor + SLACK_SYMBOLS, sync->place) - SLACK_SYMBOLS;
    sync->hopeful_since = (int64_t)sync->place;
    sync->mode = dvbs2_mode_of_vlsnr(sync->vlsnr->header.row);
    sync->inverted = sync->vlsnr->header.inverted;
    sync->state = SYNC_IN_VLSNR;
    sync->n_unlinked = 0;
    sync->has_locked = true;
    sync->has_complained = false;
}

bool handover_look_behind(const pass *run)
{
    const frame_sync *sync = run->sync;
    const vlsnr_pass own = vlsnr_pass_of(run);
    if (!vlsnr_chain_suspects(sync->vlsnr, &sync->mode) ||
        !vlsnr_chain_look_behind(&own, sync->place, &sync->mode, sync->inverted))
        return false;
    stand_in_vlsnr(run);
    return true;
}

bool handover_search(const pass *run, uint64_t end, bool is_last)
{
    frame_sync *sync = run->sync;
    const vlsnr_pass own = vlsnr_pass_of(run);
    const vlsnr_search stretch = {sync->floor + SLACK_SYMBOLS, end, is_last, sync->state == SYNC_FAINT};
    if ((run->window.is_strong && !sync->has_locked) || !vlsnr_chain_search(&own, stretch))
        return false;
    const int64_t miss = (int64_t)(vlsnr_chain_body_place(&own) - DVBS2_HEADER_SYMBOLS - sync->missing);
    if ((sync->state == SYNC_MENDING && llabs(miss) > SLACK_SYMBOLS) ||
        (sync->state == SYNC_FAINT && !sync->vlsnr->is_in_step))
        lose_lock(run);
    if (sync->state == SYNC_SEARCHING)
        gold_scout_restart(sync->scout);
    stand_in_vlsnr(run);
    return true;
}

bool handover_follow(const pass *run)
{
    frame_sync *sync = run->sync;
    const vlsnr_pass own = vlsnr_pass_of(run);
    const vlsnr_step step = vlsnr_chain_follow(&own, run->frames);
    if (step == VLSNR_WAITS)
        return false;
    sync->n_dummy_frames += sync->mode.kind == DVBS2_DUMMY;
    sync->n_reserved_frames += sync->mode.kind == DVBS2_RESERVED;
    if (step == VLSNR_LINKED) {
        stand_in_vlsnr(run);
    } else {
        sync->missing = vlsnr_chain_end_place(&own);
        sync->state = sync->vlsnr->is_faint ? SYNC_FAINT : SYNC_MENDING;
    }
    return true;
}

bool handover_doubts(const pass *run, uint64_t place, double frequency)
{
    const symbol_sampler sampler = front_end_sampler(run->sync->front);
    const double instant = symbol_store_instant(run->window.store, place) + DVBS2_HEADER_SYMBOLS;
    return vlsnr_is_plain_bpsk(&sampler, instant, frequency);
}
