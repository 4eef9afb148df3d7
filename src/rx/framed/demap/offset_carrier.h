/* OQPSK's carrier. Its I and Q can be brought together only once the phase is known, so the phase comes
 * first, from the samples at every half symbol: each holds one bit, along an axis that turns by a quarter
 * each time. The likelihood of the phase then goes through the demodulator's own search and tracker. */
#pragma once

#include "rx/dsp/demod/drift_search.h"
#include "rx/framed/demap/timing.h"

typedef struct offset_carrier offset_carrier; /* Work space: use from one thread at a time. */

offset_carrier *offset_carrier_create(size_t max_symbols); /* NULL means out of memory. */
void offset_carrier_destroy(offset_carrier *self);         /* Accepts NULL. */

enum { OFFSET_TRIAL_PHASES = 4 }; /* For a frame whose word is lost; its attempt says which. */

/* Patterns in data that is not randomised can pass for phase noise, so its first attempt allows for little.
 */
static inline unsigned offset_stiff_attempts(const framed_format *format)
{
    return format->is_randomised ? 0 : 1;
}

/* Writes the frame's samples, off the carrier that is likeliest (rank 0) or next so, to `steady`, and its
 * frequency to layout->carrier. `layout` gives the known symbols and what was thought of the carrier.
 * False if there is no carrier of that rank. */
bool offset_carrier_remove(offset_carrier *self, const sync_word *word, const framed_frame *frame,
                           symbol_line line, symbol_frame *layout, unsigned rank, float complex *steady);

/* As drift_search, on the frame's bits. */
bool offset_carrier_search_drift(offset_carrier *self, const sync_word *word, const framed_frame *frame,
                                 symbol_line line, const symbol_frame *layout, const drift_prior *prior,
                                 drift_finding *found);
