/* Passes the lock between the chain of PLHEADERs and that of VL-SNR headers, so frames leave in order. */
#pragma once

#include "rx/dvbs2/sync/pass.h"

/* These two return whether they found a VL-SNR frame, and so are in VL-SNR. The first looks behind the
 * current PLHEADER, and the second from the floor up to `end`, of which it may leave some for later unless
 * `is_last`. */
bool handover_look_behind(const pass *run);
bool handover_search(const pass *run, uint64_t end, bool is_last);

/* Emits the current VL-SNR frame. If no other follows, it goes on to mend or to be faint, with `missing` at
 * the frame's end. False if it needs more symbols. */
bool handover_follow(const pass *run);

/* Whether what seems a PLHEADER is followed by pi/2-BPSK, and so is more likely a VL-SNR frame's data. */
bool handover_doubts(const pass *run, uint64_t place, double frequency);
