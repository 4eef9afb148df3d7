#include "measure/link/frame_source_kernels.h"

#include "measure/link/frame_source_random.h"
#include "measure/link/symbol_channel.h"
#include "util_kernels/launch.cuh"

namespace
{

/* In both draws, a thread turns one random block into its part of one frame. */
__global__ void draw_messages(uint8_t *messages, uint32_t n_bits, uint32_t blocks_per_frame,
                              const frame_draw draw)
{
    const size_t place = thread_in_grid() / blocks_per_frame;
    if (place < draw.n_frames)
        random_message_block(messages + place * bytes_for_bits(n_bits), n_bits, &draw,
                             draw.first_frame + place, thread_in_grid() % blocks_per_frame);
}

__global__ void draw_llr(int8_t *llr, const uint8_t *sent, uint32_t n_bits, uint32_t blocks_per_frame,
                         const frame_draw draw)
{
    const size_t place = thread_in_grid() / blocks_per_frame;
    if (place < draw.n_frames)
        noisy_llr_block(llr + place * n_bits, sent + place * bytes_for_bits(n_bits), n_bits, &draw,
                        draw.first_frame + place, thread_in_grid() % blocks_per_frame);
}

/* A thread sends one tile of one frame's symbols. */
__global__ void draw_symbol_llr(int8_t *llr, const uint8_t *sent, uint32_t tiles_per_frame,
                                const channel_plan plan, const frame_draw draw)
{
    const size_t place = thread_in_grid() / tiles_per_frame;
    if (place < draw.n_frames)
        send_tile(llr + place * plan.n_bits, sent + place * bytes_for_bits(plan.n_bits), &plan,
                  noise_sequence(&draw, draw.first_frame + place),
                  thread_in_grid() % tiles_per_frame * TILE_SYMBOLS);
}

/* A warp for each frame: its lanes count every 32nd byte, and a butterfly reduction adds their counts. */
__global__ void count_errors(frame_outcome *outcomes, const uint8_t *messages, const uint8_t *decoded,
                             const qcrx_frame_result *results, uint32_t message_bytes, size_t n_frames)
{
    const size_t frame = thread_in_grid() / WARP_THREADS;
    const unsigned lane = threadIdx.x % WARP_THREADS;
    if (frame >= n_frames)
        return;
    uint32_t n_errors = 0;
    for (size_t i = frame * message_bytes + lane; i < (frame + 1) * message_bytes; i += WARP_THREADS)
        n_errors += __popc(messages[i] ^ decoded[i]);
    for (unsigned distance = WARP_THREADS / 2; distance > 0; distance /= 2)
        n_errors += __shfl_xor_sync(WHOLE_WARP, n_errors, distance);
    if (lane == 0 && results)
        outcomes[frame] = {n_errors, results[frame], 0, false};
    else if (lane == 0)
        outcomes[frame].n_bit_errors = n_errors;
}

} // namespace

qcrx_status random_messages_cuda(uint8_t *messages, size_t n_bits, const frame_draw *draw, gpu_stream stream)
{
    const size_t n_blocks = divide_up(bytes_for_bits(n_bits), RANDOM_BLOCK_BYTES);
    return launch_threads(draw_messages, draw->n_frames * n_blocks, stream, messages, n_bits, n_blocks,
                          *draw);
}

qcrx_status noisy_llr_cuda(int8_t *llr, const uint8_t *sent, size_t n_bits, const frame_draw *draw,
                           gpu_stream stream)
{
    if (!channel_is_plain(&draw->channel)) {
        const channel_plan plan = channel_plan_make(&draw->channel, n_bits, draw->sigma);
        const size_t n_tiles = divide_up(plan.n_symbols, TILE_SYMBOLS);
        return launch_threads(draw_symbol_llr, draw->n_frames * n_tiles, stream, llr, sent, n_tiles, plan,
                              *draw);
    }
    const size_t n_blocks = divide_up(n_bits, RANDOM_BLOCK_WORDS);
    return launch_threads(draw_llr, draw->n_frames * n_blocks, stream, llr, sent, n_bits, n_blocks, *draw);
}

qcrx_status count_outcomes_cuda(frame_outcome *outcomes, const uint8_t *messages, const uint8_t *decoded,
                                const qcrx_frame_result *results, size_t message_bytes, size_t n_frames,
                                gpu_stream stream)
{
    return launch_threads(count_errors, n_frames * WARP_THREADS, stream, outcomes, messages, decoded, results,
                          message_bytes, n_frames);
}

qcrx_status copy_and_wait(void *to, const void *from, size_t n_bytes, gpu_stream stream)
{
    TRY_CUDA(cudaMemcpyAsync(to, from, n_bytes, cudaMemcpyDefault, stream));
    return CUDA_STATUS(cudaStreamSynchronize(stream));
}
