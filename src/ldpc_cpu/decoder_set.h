/* A frame decoder for each of a setup's codes, and a workspace for each of its threads. */
#pragma once

#include "ldpc/backend.h"
#include "ldpc_cpu/frame_decoder.h"

typedef struct ldpc_decoder_set ldpc_decoder_set;

/* `setup` outlives the set. Destroy it even if this fails. */
qcrx_status decoder_set_create(ldpc_decoder_set **out, const ldpc_setup *setup);
void decoder_set_destroy(ldpc_decoder_set *set); /* Accepts NULL. */

/* Makes the decoder of a 5G NR code with fewer rows, if it is not there yet. Threads may be decoding
 * meanwhile: a decoder is whole before they hear of a frame that needs it, and never changes after. */
qcrx_status decoder_set_add_rows(ldpc_decoder_set *set, unsigned code, unsigned n_block_rows);

void decoder_set_decode(const ldpc_decoder_set *set, unsigned thread, const qcrx_batch *frames);

const char *decoder_set_kernel_name(const ldpc_decoder_set *set);
