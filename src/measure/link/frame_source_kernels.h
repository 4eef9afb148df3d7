/* noisy_frames.h on the card, for many frames at once. Pointers are the card's, and calls only enqueue. */
#pragma once

#include "measure/link/frame_source.h"
#include "util_kernels/gpu_stream.h"

#ifdef __cplusplus
extern "C" {
#endif

qcrx_status random_messages_cuda(uint8_t *messages, size_t n_bits, const frame_draw *draw, gpu_stream stream);
qcrx_status noisy_llr_cuda(int8_t *llr, const uint8_t *sent, size_t n_bits, const frame_draw *draw,
                           gpu_stream stream);

/* Without results, it sets only n_bit_errors. */
qcrx_status count_outcomes_cuda(frame_outcome *outcomes, const uint8_t *messages, const uint8_t *decoded,
                                const qcrx_frame_result *results, size_t message_bytes, size_t n_frames,
                                gpu_stream stream);

/* The exception: either end may be host memory, and it waits. */
qcrx_status copy_and_wait(void *to, const void *from, size_t n_bytes, gpu_stream stream);

#ifdef __cplusplus
}
#endif
