/* What _card/arrays.py and encoders.py call. A call works on GPU `device`, is ordered on `stream`, and leaves
 * the thread's own context as it was. All arrays are in that GPU's memory. */
#pragma once

#include "kernels.h"
#include "ldpc_cuda/encoder/encoder.h"
#include "ldpc_cuda/encoder/nr_encoder.h"

/* These two wait. Then *first_fault is the index of the first value that was refused, or -1. */
qcrx_status qcrx_python_quantize(int device, gpu_stream stream, int8_t *steps, const checked_array *llr,
                                 int64_t *first_fault);
qcrx_status qcrx_python_pack(int device, gpu_stream stream, uint8_t *packed, const checked_array *bits,
                             int64_t *first_fault);

/* The others with a stream only enqueue. */
qcrx_status qcrx_python_unpack(int device, gpu_stream stream, int8_t *bits, const uint8_t *packed,
                               size_t n_rows, uint32_t n_row_bits);

/* Destroy an encoder even if its creation fails. */
qcrx_status qcrx_python_encoder_create(int device, gpu_encoder **out, const qcrx_code *code);
qcrx_status qcrx_python_encoder_destroy(int device, gpu_encoder *encoder);
qcrx_status qcrx_python_encode(int device, gpu_stream stream, const gpu_encoder *encoder, void *workspace,
                               const uint8_t *messages, size_t n_frames, uint8_t *sent);

qcrx_status qcrx_python_nr_encoder_create(int device, gpu_nr_encoder **out);
qcrx_status qcrx_python_nr_encoder_destroy(int device, gpu_nr_encoder *encoder);
qcrx_status qcrx_python_nr_workspace_bytes(int device, size_t *n_bytes, gpu_nr_encoder *encoder,
                                           const qcrx_nr_format *format, size_t n_blocks);
qcrx_status qcrx_python_nr_encode(int device, gpu_stream stream, gpu_nr_encoder *encoder, void *workspace,
                                  const qcrx_nr_format *format, const uint8_t *payloads, size_t n_blocks,
                                  uint8_t *sent);
