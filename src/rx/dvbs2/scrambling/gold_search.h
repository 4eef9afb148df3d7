/* Finds the scrambling code of symbols that were all the same before scrambling, as pilots are.
 *
 * A code's match is the power of its correlation with each block, summed over the blocks, so the phase need
 * hold only within one. The signs of a scrambled pilot's I and Q are parities of the code's root, and so is
 * the product of any two. One fast Walsh-Hadamard transform therefore gives the match of every root at once.
 */
#pragma once

#include "rx/dvbs2/scrambling/sequence.h"

/* In order of place, with the carrier's frequency taken off, and each at any phase and level. */
typedef struct {
    size_t n_blocks;
    size_t starts[DVBS2_MAX_PILOT_BLOCKS]; /* From the end of the header. */
    float complex symbols[DVBS2_MAX_PILOT_BLOCKS][DVBS2_PILOT_SYMBOLS];
} pilot_blocks;

/* Whether they fit this code so well that anything else would fit one of all codes once in a million times.
 */
bool pilots_prove(const pilot_blocks *pilots, const dvbs2_pl_scrambler *scrambler);

/* The root that fits best, which may be no code's. `work_space` holds DVBS2_N_ROOTS. */
uint32_t likeliest_root(const pilot_blocks *pilots, float *work_space);
