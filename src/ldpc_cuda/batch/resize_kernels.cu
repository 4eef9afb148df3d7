/* In both kernels a block takes one frame at a time, and thread t has every BLOCK_THREADS-th value from t on.
 * So no thread touches another's values, and LLRs can be resized in place. They move as single bytes, as a
 * frame may lie anywhere. */
#include "ldpc_cuda/batch/resize_kernels.h"

#include "ldpc/hard_decisions.h"
#include "ldpc_cuda/job.cuh"
#include "util_kernels/launch.cuh"

namespace
{

constexpr uint32_t BLOCK_THREADS = 256, BLOCKS_PER_SM = 4, LOADS_IN_FLIGHT = 8;

/* Every thread gets the sum. */
__device__ uint32_t sum_over_block(uint32_t value)
{
    __shared__ uint32_t of_warp[BLOCK_THREADS / WARP_THREADS];
    for (uint32_t distance = 1; distance < WARP_THREADS; distance *= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    if (threadIdx.x % WARP_THREADS == 0)
        of_warp[threadIdx.x / WARP_THREADS] = value;
    __syncthreads();
    uint32_t sum = 0;
    for (const uint32_t part : of_warp)
        sum += part;
    __syncthreads();
    return sum;
}

/* Calls use(i, llr[i]) for each of this thread's LLRs. It reads several before it uses one. */
template <typename Use>
__device__ void for_own_llrs(const int8_t *llr, uint32_t count, Use use)
{
    for (uint32_t first = threadIdx.x; first < count; first += LOADS_IN_FLIGHT * BLOCK_THREADS) {
        int8_t loaded[LOADS_IN_FLIGHT] = {};
#pragma unroll
        for (uint32_t turn = 0; turn < LOADS_IN_FLIGHT; turn++)
            if (const uint32_t i = first + turn * BLOCK_THREADS; i < count)
                loaded[turn] = llr[i];
#pragma unroll
        for (uint32_t turn = 0; turn < LOADS_IN_FLIGHT; turn++)
            if (const uint32_t i = first + turn * BLOCK_THREADS; i < count)
                use(i, loaded[turn]);
    }
}

__device__ llr_census take_census(const int8_t *llr, uint32_t count)
{
    llr_census own = {}, all = {};
    for_own_llrs(llr, count, [&](uint32_t, int8_t value) {
        own.n_nonzero += value != 0;
        own.sum_steps += llr_magnitude(value);
    });
    all.n_nonzero = sum_over_block(own.n_nonzero);
    all.sum_steps = sum_over_block(own.sum_steps);
    const uint8_t weak_steps = llr_weak_steps(all);
    for_own_llrs(llr, count, [&](uint32_t, int8_t value) {
        own.n_weak += value != 0 && llr_magnitude(value) <= weak_steps;
    });
    all.n_weak = sum_over_block(own.n_weak);
    return all;
}

/* All threads have the same censuses, so they reach the same barriers. */
__device__ llr_gain find_gain(const int8_t *llr, const shape_size &size)
{
    const llr_census glance = take_census(llr, llr_glance_count(size.n_sent));
    if (llrs_are_plainly_soft(glance, size.n_message_bits, size.n_sent))
        return {};
    return llr_gain_of_hard_decisions(take_census(llr, size.n_sent), size.n_message_bits);
}

__device__ void resize_frame(const resize_job &resize, const decode_job &job, uint32_t position)
{
    const shape_size size = resize.sizes[shape_of(job, position)];
    const uint64_t offset = place_of(job, position, size.n_sent, size.n_message_bits, size.n_bits).llr_offset;
    const int8_t *llr = job.llr + offset;
    int8_t *resized = resize.llr + offset;
    const llr_gain gain = find_gain(llr, size);
    if (threadIdx.x == 0) {
        resize.factors[position] = gain.factor;
        job.unsolved[position] = gain.factor || resize.keeps_soft;
    }
    if (gain.factor)
        for_own_llrs(llr, size.n_sent,
                     [&](uint32_t i, int8_t value) { resized[i] = llr_amplify(value, gain); });
    else if (resize.keeps_soft && resized != llr)
        for_own_llrs(llr, size.n_sent, [&](uint32_t i, int8_t value) { resized[i] = value; });
}

/* Block b has positions b, b + gridDim.x and so on, which spreads a burst of bad frames over the card. Most
 * are solved, so its threads read a flag each, and list the others. */
__global__ void __launch_bounds__(BLOCK_THREADS)
    resize_unsolved(const resize_job resize, const decode_job job)
{
    __shared__ uint32_t listed[BLOCK_THREADS], n_listed;
    for (uint32_t first = blockIdx.x; first < job.end; first += BLOCK_THREADS * gridDim.x) {
        if (threadIdx.x == 0)
            n_listed = 0;
        __syncthreads();
        const uint32_t position = first + threadIdx.x * gridDim.x;
        if (position < job.end && job.unsolved[position])
            listed[atomicAdd(&n_listed, 1)] = position;
        __syncthreads();
        for (uint32_t i = 0; i < n_listed; i++)
            resize_frame(resize, job, listed[i]);
        __syncthreads();
    }
}

__global__ void __launch_bounds__(BLOCK_THREADS) restore_soft(const resize_job resize, const decode_job job)
{
    for (uint32_t index = blockIdx.x; index < end_index(job); index += gridDim.x) {
        const uint16_t factor = resize.factors[position_of(job, index)];
        if (!factor)
            continue;
        const shape_size size = resize.sizes[shape_of(job, index)];
        float *soft =
            job.soft + place_of(job, index, size.n_sent, size.n_message_bits, size.n_bits).soft_offset;
        for (uint32_t bit = threadIdx.x; bit < size.n_bits; bit += BLOCK_THREADS)
            soft[bit] /= (float)factor / LLR_UNIT_GAIN;
    }
}

qcrx_status launch_over_frames(void (*kernel)(resize_job, decode_job), const resize_job *resize,
                               const decode_job *job, gpu_stream stream)
{
    return launch(kernel, MIN(job->end, resize->n_sms * BLOCKS_PER_SM), BLOCK_THREADS, 0, stream, *resize,
                  *job);
}

} // namespace

qcrx_status resize_unsolved_cuda(const resize_job *resize, const decode_job *first, gpu_stream stream)
{
    return launch_over_frames(resize_unsolved, resize, first, stream);
}

qcrx_status restore_soft_cuda(const resize_job *resize, const decode_job *second, gpu_stream stream)
{
    return launch_over_frames(restore_soft, resize, second, stream);
}

qcrx_status resize_kernels_prepare(void)
{
    cudaFuncAttributes attributes;
    TRY_CUDA(cudaFuncGetAttributes(&attributes, resize_unsolved));
    return CUDA_STATUS(cudaFuncGetAttributes(&attributes, restore_soft));
}
