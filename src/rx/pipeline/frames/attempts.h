/* A frame's way is this loop, cut into tasks wherever it would have to wait:
 *
 *     for attempt in 0 .. max_attempts - 1:
 *         if demap has nothing to offer: stop
 *         decode the codewords that are not good yet, unless hopeless      the last one back starts check
 *         if check passes: stop
 *     survey it, if that is due, and settle
 *
 * With the GPU front end, attempt 0 is demapped within its batch. A frame that fails it, or is surveyed, then
 * fetches its symbols, unless it is known to be merely weak. */
#pragma once

#include "rx/pipeline/frames/flow_state.h"

void attempts_init(frame_entry *entry); /* Once, when the entry has its frame. */

/* Hands a frame that track has emitted to the workers or the card. A break settles at once. */
void attempts_begin(frame_entry *entry);
