/* Why PLFRAMEs do not decode, as far as their headers and pilots show. A header is not scrambled and outlasts
 * any data, so it measures the channel whatever else is wrong. */
#pragma once

#include "rx/dvbs2/frame.h"

/* For deframe's thread. Start from zeros. */
typedef struct {
    gold_choice gold; /* Of the latest frame. */
    bool has_decoded; /* Since lock came, which proves the scrambling code. */
    /* Sums over the frames that were strong enough, in which the latest weigh most. */
    double n_frames, n_unlinked, n_with_pilots, n_with_foreign_pilots;
    double phase_scatter, noise_scatter; /* Within the headers, in rad^2: as found, and as noise explains. */
} post_mortem;

/* Pilots under another scrambling code pass for noise. If the frame has such, its headers give its Es/N0
 * instead. Any thread may call it. */
void post_mortem_correct_esn0(dvbs2_frame *frame);

/* For a frame that BCH could not correct: FAULT_WEAK_SIGNAL or FAULT_UNDECODABLE. */
reception_fault post_mortem_examine(post_mortem *self, const dvbs2_frame *frame);
void post_mortem_note_decoded(post_mortem *self);
void post_mortem_explain(const post_mortem *self, char *text, size_t capacity);
