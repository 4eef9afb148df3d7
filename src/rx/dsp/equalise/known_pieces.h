/* Runs of known symbols, read without the carrier's phase: in pieces so short that it stands still in each.
 */
#pragma once

#include "rx/dsp/demod/demodulator.h"

enum { LEAST_PIECE_SYMBOLS = 12, MOST_PIECE_SYMBOLS = 45 };

static inline known_run piece_of(const known_run *run, size_t first, size_t n_symbols)
{
    return (known_run){run->first + first, n_symbols, run->values + first};
}

/* A piece as it was sent and as the frame's carrier has turned it, but for one phase. */
void expect_known(float complex *expected, const symbol_frame *frame, const known_run *piece);

/* Their noise over their signal in `symbols`, and how many told it. */
typedef struct {
    float noise, count;
} known_misfit;

known_misfit known_pieces_misfit(const symbol_frame *frame, const float complex *symbols);

/* By how many symbols the known ones come late in `symbols`, up to a few either way. */
int known_pieces_delay(const symbol_frame *frame, const float complex *symbols);

/* How far above the frame's carrier they show it to be, in cycles a symbol; 0 if the runs are too short. */
double known_pieces_frequency(const symbol_frame *frame);
