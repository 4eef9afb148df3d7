/* What the parts of frame_sync share. */
#pragma once

#include "rx/dvbs2/sync/frame_sync.h"

/* One call's work. */
typedef struct {
    frame_sync *sync;
    symbol_window window;
    const frame_emitter *frames;
} pass;

static inline void lose_lock(const pass *run)
{
    waveform_frame *frame = run->frames->take(run->frames->context);
    frame->kind = FRAME_BREAK;
    run->frames->emit(run->frames->context, frame);
    run->sync->state = SYNC_SEARCHING;
    run->sync->n_losses++;
}
