/* Takes a drifting carrier off a frame's samples, so that every reading of them may assume a steady one. */
#pragma once

#include "rx/dsp/demod/drift_search.h"
#include "rx/framed/frame.h"

/* Leaves the samples with just this curve taken off, whatever was before. */
void steady_frame(const framed_format *format, framed_frame *frame, carrier_curve curve);

/* For a search over the first `n_symbols` of the samples as they now are. */
drift_prior steady_prior(const framed_format *format, const framed_frame *frame, size_t n_symbols);

/* Makes what that search found the frame's carrier. */
void steady_refit(const framed_format *format, framed_frame *frame, size_t n_symbols,
                  const drift_finding *found);

/* After a refit: goes back to the carrier from before it, or forward again. */
void steady_swap_carriers(framed_frame *frame);
