/* Transforms a band's samples once, hop by hop on the workers, for every channel and for the survey. */
#pragma once

#include "rx/band/subband.h"
#include "rx/pipeline/sample_ring.h"
#include "rx/pipeline/scoreboard.h"
#include "rx/pipeline/worker_pool.h"

typedef struct {
    band_grid grid;
    const sample_ring *ring;
    pool_member *workers;
    unsigned n_workers;
    scoreboard *board;
} filter_bank_setup;

/* Where a channel's outputs go: into what has been claimed in its receiver's ring. */
typedef struct {
    const subband *channel;
    sample_ring *ring;
    uint64_t first_hop; /* It takes none before this one. */
    size_t n_outputs;
} channel_feed;

typedef struct {
    uint64_t run_first, run_end; /* Samples outside read as zeros. Hop 0 starts the run. */
    uint64_t first_hop, end_hop;
    const channel_feed *feeds;
    size_t n_feeds;
    /* They come for the first time, and not for a channel that catches up. Only then does the survey see
     * them. They lie in one step, after this many others. */
    bool are_new;
    size_t n_earlier_in_step;
} hop_round;

typedef struct filter_bank filter_bank;

filter_bank *filter_bank_create(const filter_bank_setup *setup); /* NULL means out of memory. */
void filter_bank_destroy(filter_bank *bank);                     /* Accepts NULL. */
void filter_bank_reset(filter_bank *bank);                       /* Another signal follows. */

void filter_bank_run(filter_bank *bank, const hop_round *round);

/* Ends a step, and brings the correction of DC and I/Q imbalance up to date. Returns how many periodograms
 * `powers` is the mean of, perhaps none. They are valid until the next run. */
size_t filter_bank_end_step(filter_bank *bank, const float **powers);

/* Measures DC and I/Q imbalance on one hop, before any is used. */
void filter_bank_prime(filter_bank *bank, const hop_round *round);
