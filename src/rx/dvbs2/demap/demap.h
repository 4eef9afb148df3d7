/* The demap stage: one PLFRAME's place and timing to its symbols, and those to the LLRs of its codeword. */
#pragma once

#include "rx/dsp/card/demap_kernel.h"
#include "rx/dvbs2/frame.h"

enum { DVBS2_DEMAP_ATTEMPTS = DEMODULATOR_ATTEMPTS, DVBS2_MAX_KNOWN_RUNS = 2 + DVBS2_MAX_PILOT_BLOCKS };

typedef struct dvbs2_demapper dvbs2_demapper; /* Tables that never change, so threads may share it. */

/* Reads the Gold code and the choice of demapper. On failure, *out is NULL. */
qcrx_status dvbs2_demapper_create(dvbs2_demapper **out, const waveform_options *options);
void dvbs2_demapper_destroy(dvbs2_demapper *tables); /* Accepts NULL. */

/* One thread's scratch, for demodulator_destroy to free. NULL means out of memory. */
demodulator *dvbs2_demap_scratch_create(void);

/* Makes the frame's symbols from its timing, and gives back the samples that track lent it. Call it once. */
void dvbs2_interpolate(dvbs2_frame *frame);

/* The frame as the demodulator takes it. `known` has room for DVBS2_MAX_KNOWN_RUNS. It reads nothing of the
 * tables, so they may be the card's. */
symbol_frame dvbs2_describe_symbols(const dvbs2_demapper *tables, const dvbs2_frame *frame, known_run *known);

/* As demodulate, from the frame's symbols. Also fills the frame's Es/N0 and plot, and refines its cfo_hz.
 */
bool dvbs2_demap(const dvbs2_demapper *tables, demodulator *scratch, dvbs2_frame *frame, unsigned attempt,
                 int8_t *llr);

/* The same from `symbols`, which may be a corrected copy of the frame's. */
bool dvbs2_demap_symbols(demodulator *scratch, dvbs2_frame *frame, const symbol_frame *symbols,
                         unsigned attempt, int8_t *llr);

/* Attempt 0 on the card, in two halves. `on_card` is a copy of the tables there. */
qcrx_status dvbs2_demapper_clone(dvbs2_demapper **on_card, card *gpu, const dvbs2_demapper *tables);
void dvbs2_describe_job(const dvbs2_demapper *on_card, const dvbs2_frame *frame, demap_job *job);
void dvbs2_take_report(dvbs2_frame *frame, const demap_report *report);
