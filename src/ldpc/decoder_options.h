/* What the decoders of block codes and of streams share: checking options, and choosing a back end. */
#pragma once

#include "base/error.h"
#include "qcrx/decoder.h"

/* Fills in the defaults, but for max_batch_frames, scale and offset. `given` may be NULL. */
qcrx_status ldpc_read_options(qcrx_decoder_options *options, const qcrx_decoder_options *given);

/* A call's own limit, where 0 becomes the decoder's. */
qcrx_status ldpc_settle_iterations(uint32_t *max_iterations, const qcrx_decoder_options *options);

/* Whether a back end rests on no thread or GPU context that only the parent of a fork has. */
bool ldpc_survives_fork(const qcrx_decoder_options *options);

/* If it does not: whether the child can start it again. */
qcrx_status ldpc_check_restart_after_fork(const qcrx_decoder_options *options, size_t n_in_flight);

/* Settles options->backend and calls `start`. If a GPU does not start, `auto` settles for the CPU, unless
 * a particular GPU was asked for. On a machine with an NVIDIA driver or card, `warning` then gets the cause;
 * otherwise it is left empty. */
qcrx_status ldpc_start_backend(qcrx_decoder_options *options, qcrx_status (*start)(void *), void *context,
                               char warning[ERROR_MESSAGE_BYTES]);
