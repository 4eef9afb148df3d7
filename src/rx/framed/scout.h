/* Looks for a stream of known symbol rate that Doppler has put beyond the detector's reach.
 *
 * The spectrum shows where a carrier of that width lies. It is taken only if it carries the sync word, so a
 * neighbour never draws the mixer away from bursts. */
#pragma once

#include "rx/dsp/acquire/sweep.h"
#include "rx/dsp/filter/down_converter.h"
#include "rx/framed/sync_word.h"

typedef struct scout scout;

/* False at rates so high that the detector's own range covers any orbit, and for bare symbols. */
bool scout_is_needed(const waveform_options *options);

/* Both must outlive it. The symbol rate must be given. NULL means out of memory. */
scout *scout_create(const down_converter *converter, const sync_word *word);
void scout_destroy(scout *self); /* Accepts NULL. */

size_t scout_max_samples(const scout *self);

/* Returns how many samples it wants in the span, or 0 once it has decided. Then it has either left
 * *stream, which holds the mixer's frequency, as it was; or filled it in, as of the span's start. */
size_t scout_look(scout *self, const sample_span *span, carrier_sweep *stream);
