/* What the decoders of block codes and of streams share: checking options, and choosing a back end. */
#pragma once

#include "qcrx/decoder.h"

/* Copies a struct that starts with its size. A later release's fields are accepted while they are 0. */
qcrx_status ldpc_read_sized_struct(void *copy, size_t our_bytes, const void *given, const char *type);

/* Fills in the defaults, but for max_batch_frames, scale and offset. `given` may be NULL. */
qcrx_status ldpc_read_options(qcrx_decoder_options *options, const qcrx_decoder_options *given);

/* Settles options->backend and calls `start`. If a GPU does not start, `auto` settles for the CPU, unless
 * a particular GPU was asked for. */
qcrx_status ldpc_start_backend(qcrx_decoder_options *options, qcrx_status (*start)(void *), void *context);
