/* Cuts a round's subbands on the card. The raw samples go up from the band's ring, and the kernels write the
 * outputs straight into the receivers' rings. All of those rings must be pinned. */
#pragma once

#include "rx/band/hop_round.h"
#include "rx/band/radio_faults.h"

typedef struct card_bank card_bank;

/* On failure, *out is NULL. */
qcrx_status card_bank_create(card_bank **out, card *gpu, const band_grid *grid, const sample_ring *ring);
void card_bank_destroy(card_bank *bank); /* Accepts NULL. */

/* The round is at most a step long. Each start is followed by a finish, which waits for it. */
void card_bank_start(card_bank *bank, const hop_round *round, const radio_faults *faults);
qcrx_status card_bank_finish(card_bank *bank);
