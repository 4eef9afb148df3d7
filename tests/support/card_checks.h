/* Tests of the GPU front end that hold for any card: a real one, or the twin on the host. */
#pragma once

#include <check.h>

#include "base/arith.h"
#include "rx/card/card.h"
#include "rx/receiver.h"
#include "support/reception.h"

typedef struct {
    const card_driver *driver; /* NULL for CUDA's. */
    qcrx_backend backend;
    bool is_slow; /* Then only a case or two of each test runs. */
} card_under_test;

extern card_under_test tested_card; /* Set it before adding tests. */

/* Each kernel against the host's own code for the same work. */
void add_filter_checks(TCase *tests);
void add_demap_checks(TCase *tests);
void add_subband_checks(TCase *tests);

/* The whole receiver, against what was sent and what the fast front end gives. */
void add_reception_checks(TCase *tests);

/* For further tests of the whole receiver, on DVB-S2 at SIGNAL_SYMBOL_RATE_HZ. */
typedef struct {
    receiver_options receiver;
    context_options context;
} card_reception;

card_reception card_reception_at(double samples_per_symbol);
known_signal make_mixed_signal(const char *modcods, size_t n_frames, channel_options path);

/* For short frames of QPSK 1/2. The receiver must give the packets up to a point, account for every frame
 * that it found, and then fail with these words. */
void assert_fails_in_good_order(card_reception setup, const known_signal *signal, const char *words);
