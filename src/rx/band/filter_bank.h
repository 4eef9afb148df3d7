/* Transforms a band's samples once, hop by hop on the workers, for every subband and for the survey. With a
 * card the subbands are cut there, and the workers transform only the hops that the survey sees. */
#pragma once

#include "rx/band/hop_round.h"
#include "rx/pipeline/status/scoreboard.h"
#include "rx/pipeline/threads/worker_pool.h"

typedef struct {
    band_grid grid;
    const sample_ring *ring;
    pool_member *workers;
    unsigned n_workers;
    scoreboard *board;
    card *gpu; /* May be NULL. */
} filter_bank_setup;

typedef struct filter_bank filter_bank;

qcrx_status filter_bank_create(filter_bank **out, const filter_bank_setup *setup);
void filter_bank_destroy(filter_bank *bank); /* Accepts NULL. */
void filter_bank_reset(filter_bank *bank);   /* Another signal follows. */

/* The host's part is done when start returns. Finish waits for the card's, and the step may end in between.
 */
void filter_bank_start(filter_bank *bank, const hop_round *round);
qcrx_status filter_bank_finish(filter_bank *bank);

/* Ends a step, and brings the correction of DC and I/Q imbalance up to date. Returns how many periodograms
 * `powers` is the mean of, perhaps none. They are valid until the next start. */
size_t filter_bank_end_step(filter_bank *bank, const float **powers);

/* Measures DC and I/Q imbalance on one hop, before any is used. */
void filter_bank_prime(filter_bank *bank, const hop_round *round);
