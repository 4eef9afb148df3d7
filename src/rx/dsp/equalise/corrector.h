/* Undoes what a channel has done to one frame of timed symbols: tones, then echoes, tilt and group delay,
 * then fainter tones, and then the rings that an amplifier has moved. It keeps nothing from one frame to the
 * next, so frames run in parallel, the first does as well as any, and a channel may change as it likes
 * between them.
 *
 * The data must be scrambled or otherwise white. */
#pragma once

#include "rx/channel_report.h"
#include "rx/dsp/demod/demodulator.h"
#include "rx/dsp/fft_bank.h"

enum { CORRECTOR_FFT_SIZE = 32768 };

typedef struct corrector corrector; /* Work space: use from one thread at a time. */

/* The bank must go up to CORRECTOR_FFT_SIZE, and outlive it. NULL means out of memory. */
corrector *corrector_create(const fft_bank *ffts, size_t max_symbols);
void corrector_destroy(corrector *self); /* Accepts NULL. */

/* Whether a part of the frame shows anything that would cost a decibel or so. It takes a fraction of a run.
 */
bool corrector_glance(corrector *self, const symbol_frame *frame);

/* Whether a glance would show whatever could have brought the frame down to this Es/N0. Most frames that fall
 * so far short are only weak. */
bool corrector_glance_suffices(const symbol_frame *frame, float esn0_db);

/* Returns whether it found something to undo. If so, `corrected` is the frame to demodulate instead. Its
 * symbols and constellation are the corrector's until the next call. It may use `work` and spoil `llr`, but
 * only if it finds something. */
bool corrector_run(corrector *self, demodulator *work, const symbol_frame *frame, int8_t *llr,
                   symbol_frame *corrected);

/* Only the first step, in place, for a frame that is too weak to show anything else. */
void corrector_cancel_tones(corrector *self, float complex *symbols, size_t n_symbols);

/* After a run that found something: the whole report. The symbol rate is negative if the spectrum was
 * mirrored. */
void corrector_report(const corrector *self, demodulator *work, const symbol_frame *corrected,
                      double symbol_rate_hz, channel_report *report);

/* The same work and then the report, however strong or weak the frame is. It leaves the report alone if the
 * frame is silent, or its data is not white. */
void corrector_survey(corrector *self, demodulator *work, const symbol_frame *frame, int8_t *llr,
                      double symbol_rate_hz, channel_report *report);
