/* qcrx_nr_encode on the card, for a batch of transport blocks of one format. */
#pragma once

#include "qcrx/nr.h"
#include "util_kernels/gpu_stream.h"

typedef struct gpu_nr_encoder gpu_nr_encoder; /* Use from one thread at a time, on any streams. */

/* On the current device. Destroy the encoder even if this fails. */
qcrx_status gpu_nr_encoder_create(gpu_nr_encoder **out);
void gpu_nr_encoder_destroy(gpu_nr_encoder *encoder); /* Accepts NULL. */

/* The device memory that gpu_nr_encode needs. Either call uploads the format's code at its first use. */
qcrx_status gpu_nr_encoder_workspace_bytes(size_t *n_bytes, gpu_nr_encoder *encoder,
                                           const qcrx_nr_format *format, size_t n_blocks);

/* Turns rows of A bits into rows of G, each packed and padded to a whole byte. Only enqueues. */
qcrx_status gpu_nr_encode(gpu_nr_encoder *encoder, void *workspace, const qcrx_nr_format *format,
                          const uint8_t *payloads, size_t n_blocks, uint8_t *sent, gpu_stream stream);
