/* A decoder reads a bit that it knows nothing of as 0, and all zeros satisfy every parity check and every
 * CRC. So silence would pass as a block, and a block of padding would stop early with bits undecided.
 *
 * We therefore decode in a coset: the LLRs are flipped by one fixed, pseudo-random codeword of each code, and
 * its message is taken off the result. The code is linear, so this costs nothing; but an undecided bit now
 * comes out as a random guess, which the checks and the CRCs catch as they do any other error. */
#pragma once

#include "ldpc/nr/job.h"
#include "ldpc/nr/layout.h"

typedef struct {
    uint8_t message[NR_MAX_MESSAGE_BYTES]; /* Every code's is the start of this. */
    uint8_t sent[NR_CODES][NR_MAX_POSITIONS / 8];
} nr_coset;

qcrx_status nr_coset_fill(nr_coset *coset, const qcrx_code *const codes[NR_CODES]);
