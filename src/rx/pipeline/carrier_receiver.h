/* The receiver of one carrier:
 *
 *     push -> sample ring -> scheduler -> frame flow -> deframer -> pull
 *                                |         |      |
 *                                worker pool      batcher -> decoder       the context's
 */
#pragma once

#include "rx/pipeline/context.h"
#include "rx/pipeline/receiver_kind.h"

/* The part that it has in a band. All zeros is a receiver of its own. */
typedef struct {
    size_t max_round_samples; /* It is fed by carrier_receiver_claim, at most this many at a time. */
    card *fed_by;             /* NULL, or a card that stores those samples. */
    bool is_model;            /* It takes no sample, but opens the decoder for the whole band. */
} band_part;

/* Takes no notice of the options' `carriers`. On failure, *out is NULL. */
qcrx_status carrier_receiver_create(receiver **out, receiver_context *context,
                                    const receiver_options *options, const band_part *part);

/* Whether an automatic front end would try the card. */
bool carrier_receiver_prefers_card(const receiver_context *context, const receiver_options *options);

/* The rest is for a band, on the receivers made here. */

const waveform_layout *carrier_receiver_layout(const receiver *rx);
pool_member *carrier_receiver_workers(const receiver *rx);
card *carrier_receiver_card(const receiver *rx); /* NULL without the GPU front end. */

/* Makes room for the next samples, or returns NULL. Any threads then store them in the ring, and one commits.
 */
sample_ring *carrier_receiver_claim(receiver *rx, size_t n_samples);

/* Whether it has done all that it can with the samples so far. It rings for room when that comes true. */
bool carrier_receiver_is_starved(receiver *rx);
