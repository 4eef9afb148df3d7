/* From symbols to the samples that a receiver sees:
 *
 *     root-raised-cosine pulses -> distortion.h -> the receiver's clock -> impairments.h
 *
 * Oversampled input skips the pulses, and its counts of symbols are those of its samples.
 * The same options give the same samples, however the symbols are cut into calls. */
#pragma once

#include "tx/channel_options.h"
#include "tx/sample_writer.h"

typedef struct channel channel;

qcrx_status channel_create(channel **out, const channel_options *options, sample_writer writer);
void channel_destroy(channel *ch); /* Accepts NULL. */

/* Writes samples that no later symbol can change. NULL `symbols` are silence. */
qcrx_status channel_send(channel *ch, const float complex *symbols, size_t n_symbols);
/* Writes the rest, until the last pulse has died away. */
qcrx_status channel_finish(channel *ch);

/* Fails if the options hold what never repeats: phase noise, a turning echo or an orbit. */
qcrx_status channel_check_loop(const channel_options *options);
/* One period of `symbols` repeated for ever, so that the samples can be played in a loop without a seam.
 * The clock and carrier offsets and the tones move to the nearest that fit the period. */
qcrx_status channel_loop(const channel_options *options, const float complex *symbols, size_t n_symbols,
                         sample_writer writer);
