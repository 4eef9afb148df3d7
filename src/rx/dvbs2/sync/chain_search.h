/* How frame_sync finds a chain of headers, when it has none or has lost its place. */
#pragma once

#include "rx/dvbs2/sync/pass.h"

/* Searches a stretch as far as the next candidate, and locks if that is confirmed. False if it needs more
 * symbols. */
bool search_for_chain(const pass *run);
