/* The order in which a PLFRAME is demapped, corrected and demapped again:
 *
 *     demap it as it came
 *     if it is likely to fail, glance at the channel; if that shows anything, first try a corrected copy
 *     once it has failed: correct it and refit its drift, and if either changes it, begin the attempts again
 *     go through the demodulator's other attempts
 *     if its drift was refitted, go through them again on the drift that was given
 *
 * The card takes only the first step. */
#pragma once

#include "rx/dsp/equalise/corrector.h"
#include "rx/dvbs2/demap/demap.h"

enum { DVBS2_ATTEMPTS = 2 + 2 * DVBS2_DEMAP_ATTEMPTS }; /* For waveform_layout.max_attempts. */

/* One thread's. */
typedef struct {
    const dvbs2_demapper *tables;
    demodulator *demodulating;
    corrector *correcting;
} dvbs2_workbench;

/* As waveform.demap and waveform.survey, for a frame that has its symbols. */
bool dvbs2_attempt(const dvbs2_workbench *bench, dvbs2_frame *frame, unsigned attempt);
void dvbs2_survey(const dvbs2_workbench *bench, dvbs2_frame *frame);
