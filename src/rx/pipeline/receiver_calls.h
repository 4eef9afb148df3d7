/* The calls on a receiver of any kind: its caller pushes samples and pulls packets, and a context's threads
 * do the work between.
 *
 * Every queue is bounded, so whatever is slowest leaves no room for samples. That includes a caller who does
 * not pull. For one back end and one set of waveform and decoder options, the packets depend on the samples
 * alone.
 *
 * One thread pushes, and the same or one other pulls. Deadlines are on clock_now_s's clock: 0 never waits,
 * and INFINITY never gives up. */
#pragma once

#include "rx/pipeline/receiver_kind.h"

void receiver_destroy(receiver *rx); /* Drops whatever has not been pulled. Accepts NULL. */

const qcrx_decoder *receiver_decoder(const receiver *rx);
bool receiver_joins_packets(const receiver *rx); /* Its packets may be joined, as TS packets are. */

/* Pushing. */

/* Wait for room, fill some of it, and commit that. There is none (NULL) if the deadline passes first, or once
 * the receiver has failed. */
void *receiver_room(receiver *rx, size_t *max_samples, double deadline_s);
void receiver_commit(receiver *rx, size_t n_samples);

/* Does all that, and returns how many samples it took. */
size_t receiver_write(receiver *rx, const void *raw, size_t n_samples, double deadline_s);

/* The next sample committed does not continue the last. Marks with no sample between them are one gap. */
void receiver_mark_gap(receiver *rx, uint64_t n_lost);

/* The next sample committed may be of another signal, as after a flush. */
void receiver_end_signal(receiver *rx);

/* Never waits. Every whole frame pushed so far will come out, and then PULLED_FLUSH. Later samples may
 * be of another signal. If an earlier flush has not been pulled yet, this one takes its place. */
void receiver_flush(receiver *rx);

/* Pulling. */

/* After a failure it gives the packets that were decoded, and from then on fails. */
qcrx_status receiver_pull(receiver *rx, received_packet *packet, double deadline_s, pull_outcome *outcome);

/* For a thread that both pushes and pulls: waits until either can make progress. False at the deadline. */
bool receiver_wait(receiver *rx, double deadline_s);

/* For any thread. */

qcrx_status receiver_failure(const receiver *rx); /* Fails as the receiver has, if it has. */
bool receiver_has_failed(const receiver *rx);
void receiver_get_status(receiver *rx, receiver_status *status);

/* False unless `index` is below the status's n_carriers. */
bool receiver_get_carrier(receiver *rx, size_t index, receiver_status *status);
