/* The encoder on the card. It carries out a code's plan as matrix products over GF(2), on a batch that
 * has one frame in each bit of a word. */
#pragma once

#include "ldpc/code/code.h"
#include "util_kernels/gpu_stream.h"

typedef struct gpu_encoder gpu_encoder;

/* On the current device. The code outlives the encoder. Destroy the encoder even if this fails. */
qcrx_status gpu_encoder_create(gpu_encoder **out, const qcrx_code *code, size_t max_frames);
void gpu_encoder_destroy(gpu_encoder *encoder); /* Accepts NULL. */

/* qcrx_encode on device memory. Only enqueues. */
qcrx_status gpu_encoder_run(const gpu_encoder *encoder, const uint8_t *messages, size_t n_frames,
                            uint8_t *sent, gpu_stream stream);

/* The same in a workspace of the caller's. Then max_frames is no limit, and any threads and streams may share
 * the encoder. */
size_t gpu_encoder_workspace_bytes(const gpu_encoder *encoder, size_t n_frames);
qcrx_status gpu_encoder_run_in(const gpu_encoder *encoder, void *workspace, const uint8_t *messages,
                               size_t n_frames, uint8_t *sent, gpu_stream stream);
