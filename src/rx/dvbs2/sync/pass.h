/* What the parts of frame_sync share. */
#pragma once

#include "base/arith.h"
#include "rx/dvbs2/sync/frame_sync.h"

/* One call's work. */
typedef struct {
    frame_sync *sync;
    symbol_window window;
    const frame_emitter *frames;
} pass;

static inline bool holds_header(const pass *run, uint64_t place)
{
    return place + DVBS2_HEADER_SYMBOLS <= run->window.end;
}

static inline dvbs2_mode mode_of(const header_match *match)
{
    dvbs2_mode mode;
    dvbs2_mode_of_pls(&mode, match->pls);
    return mode;
}

static inline void stand_at_header(frame_sync *sync, uint64_t place, const header_match *match)
{
    sync->place = place;
    sync->floor = MAX(place, sync->floor + 1) - 1;
    sync->mode = mode_of(match);
    sync->score = match->score;
}

static inline void lose_lock(const pass *run)
{
    waveform_frame *frame = run->frames->take(run->frames->context);
    frame->kind = FRAME_BREAK;
    run->frames->emit(run->frames->context, frame);
    run->sync->state = SYNC_SEARCHING;
    run->sync->n_losses++;
}
