/* What _card/decoder.py calls: one decoder's work on device memory, in two halves. */
#pragma once

#include "kernels.h"

typedef struct card_decoding card_decoding; /* Holds the packed outputs between the halves. */

qcrx_status qcrx_python_decoding_create(int device, card_decoding **out, const qcrx_code *code);
void qcrx_python_decoding_destroy(card_decoding *decoding);

/* Only enqueues, if the frames fit one batch. `soft` may be NULL. */
qcrx_status qcrx_python_decoding_start(card_decoding *decoding, qcrx_decoder *decoder, gpu_stream stream,
                                       const int8_t *llr, float *soft, size_t n_frames,
                                       uint32_t max_iterations);

/* Returns when the results are written. With NULL for `bits`, it only waits for whatever was started. */
qcrx_status qcrx_python_decoding_finish(card_decoding *decoding, qcrx_decoder *decoder, int8_t *bits,
                                        bool *ok, int32_t *n_iterations);
