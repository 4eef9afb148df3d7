/* The CRCs of decoded code blocks, and their way to the caller's output.
 *
 * A block takes one code block, and first brings its bits into shared memory. A thread then takes the 32 that
 * fall in one aligned word of the output, and writes them. CRCs are linear, so it also multiplies them by the
 * weight of their place, and the XOR of all such products is the remainder. */
#include "ldpc_cuda/nr/kernels.h"

#include "ldpc_cuda/early_launch.h"
#include "ldpc_cuda/nr/job_copy.cuh"
#include "ldpc_cuda/ptx.cuh"
#include "util_kernels/launch.cuh"

namespace
{

constexpr int32_t WORD_BITS = 32, WORD_BYTES = 4;

struct check_space {
    nr_job job;
    uint8_t bits[WORD_BYTES * (NR_BLOCK_WORDS + 2)]; /* After a word of zeros. */
    uint8_t next_blocks_byte;
    uint32_t block_crc, stream_crc;
};

/* Of a word that starts at bit `first`, those below `end`. */
__device__ uint32_t bits_below(int32_t first, int32_t end)
{
    return ~__funnelshift_rc(~0u, 0, max(end - first, 0));
}

/* As the decoder gave it, in the coset. */
__device__ const uint8_t *message_of(const nr_job &job, const nr_card_slot &slot)
{
    return job.n_positions > 0 ? slot.messages + job.message_at : job.page->message;
}

/* Returns whether this thread saw a bit that the decoder had set. A page gets the message whether it is good
 * or not: only the host's books say that it may be read. */
__device__ bool fetch_bits(check_space &space, const nr_card_slot &slot)
{
    const nr_job &job = space.job;
    const uint8_t *message = message_of(job, slot), *coset = slot.tables->coset.message;
    const int32_t n_bits = job.n_block_bits;
    uint8_t decoded[WORD_BYTES], flips[WORD_BYTES], any = 0;
#pragma unroll
    for (int32_t i = 0, byte = threadIdx.x; i < WORD_BYTES; i++, byte += NR_BLOCK_WORDS) {
        decoded[i] = 8 * byte < n_bits ? message[byte] : 0;
        flips[i] = 8 * byte < n_bits ? coset[byte] : 0;
    }
#pragma unroll
    for (int32_t i = 0, byte = threadIdx.x; i < WORD_BYTES; i++, byte += NR_BLOCK_WORDS) {
        const uint8_t mask = bits_below(8 * byte, n_bits) >> 24;
        space.bits[WORD_BYTES + byte] = (decoded[i] ^ flips[i]) & mask;
        any |= decoded[i] & mask;
        if (mask && job.page && job.n_positions > 0)
            job.page->message[byte] = decoded[i];
    }
    if (threadIdx.x < WORD_BYTES)
        space.bits[threadIdx.x] = space.bits[sizeof space.bits - 1 - threadIdx.x] = 0;
    const uint32_t end = job.first_stream_bit + job.n_data_bits;
    if (threadIdx.x == 0)
        space.next_blocks_byte =
            end % 8 && end < job.n_stream_bits ? *message_of(slot.jobs[blockIdx.x + 1], slot) ^ *coset : 0;
    return any;
}

/* `first` is at least -32. */
__device__ uint32_t word_at(const check_space &space, int32_t first)
{
    const uint8_t *bytes = space.bits + (first + WORD_BITS) / 8;
    return __funnelshift_l(bytes[4] << 24, bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3],
                           (first + WORD_BITS) % 8);
}

/* A byte belongs to the code block that has its first bit, and so may end with some of the next one's. */
__device__ void write_word(const check_space &space, uint8_t *target, uint32_t data, int32_t first)
{
    const nr_job &job = space.job;
    const int32_t n_left = (int32_t)(job.n_output_bits - job.first_stream_bit),
                  end = min((int32_t)job.n_data_bits, n_left);
    const uint32_t next = __funnelshift_rc(space.next_blocks_byte << 24, 0, max(job.n_data_bits - first, 0));
    const uint32_t word = (data | next) & bits_below(first, n_left);
    if (first >= 0 && first + WORD_BITS <= end) {
        *reinterpret_cast<uint32_t *>(target) = __byte_perm(word, 0, 0x0123);
        return;
    }
    for (int32_t i = 0; i < WORD_BYTES; i++)
        if (first + 8 * i >= 0 && first + 8 * i < end)
            target[i] = word >> (24 - 8 * i);
}

__device__ void add_to_crc(uint32_t *remainder, uint32_t word, uint32_t weight, qcrx_nr_crc crc)
{
    uint32_t product = nr_crc_multiply(word, weight, nr_crc_polynomial(crc));
    for (unsigned distance = WARP_THREADS / 2; distance > 0; distance /= 2)
        product ^= __shfl_xor_sync(WHOLE_WARP, product, distance);
    if (threadIdx.x % WARP_THREADS == 0)
        atomicXor(remainder, product);
}

__device__ void check_and_write(check_space &space, const nr_card_slot &slot)
{
    const nr_job &job = space.job;
    const auto crc = (qcrx_nr_crc)job.crc;
    const int32_t skew = (uintptr_t)job.output % WORD_BYTES;
    const int32_t index = (int32_t)((job.first_stream_bit / 8 + skew) / WORD_BYTES + threadIdx.x),
                  first_byte = index * WORD_BYTES - skew;
    const int32_t first = 8 * first_byte - (int32_t)job.first_stream_bit;
    const int32_t n_words_after = max((int32_t)job.n_stream_bits / WORD_BITS + 2 - index, 0);
    const uint32_t block_weight = slot.tables->block_weights[crc][NR_BLOCK_WORDS - 1 - threadIdx.x],
                   stream_weight = slot.tables->stream_weights[n_words_after];
    const uint32_t word = word_at(space, first), data = word & bits_below(first, job.n_data_bits);
    write_word(space, job.output + first_byte, data, first);
    add_to_crc(&space.block_crc, word, block_weight, crc);
    add_to_crc(&space.stream_crc, data, stream_weight, QCRX_NR_CRC_24A);
}

__global__ void __launch_bounds__(NR_BLOCK_WORDS) check_blocks(const nr_card_slot slot)
{
    __shared__ check_space space;
    const nr_job &job = space.job;
    wait_for_earlier_kernel();
    const uint32_t first_nan = ~slot.nan_marks[blockIdx.x];
    copy_job(&space.job, &slot.jobs[blockIdx.x]);
    if (threadIdx.x == 0)
        space.block_crc = space.stream_crc = 0;
    __syncthreads();
    const bool passed_before = job.n_positions == 0;
    const qcrx_frame_result verdict =
        passed_before ? qcrx_frame_result{0, true, 0} : slot.verdicts[job.frame];
    const bool is_blank = !__syncthreads_or(fetch_bits(space, slot));
    check_and_write(space, slot);
    __syncthreads();
    nr_outcome &outcome = slot.outcomes[blockIdx.x];
    if (threadIdx.x == 0) {
        slot.nan_marks[blockIdx.x] = 0;
        outcome = {space.stream_crc, first_nan, verdict.n_iterations, verdict.parity_ok && !is_blank,
                   nr_block_is_good((qcrx_nr_crc)job.crc, space.block_crc, verdict.parity_ok, is_blank)};
    }
    __threadfence_system();
    __syncthreads();
    if (threadIdx.x == 0)
        slot.is_delivered[blockIdx.x] = true;
}

} // namespace

qcrx_status nr_check_prepare(bool *may_launch_early)
{
    cudaFuncAttributes attributes;
    TRY_CUDA(cudaFuncGetAttributes(&attributes, check_blocks));
    *may_launch_early = can_launch_early(&attributes);
    return QCRX_OK;
}

qcrx_status nr_check_blocks_cuda(const nr_card_slot *slot, gpu_stream stream, bool is_early)
{
    return launch_maybe_early((const void *)check_blocks, slot->n_jobs, NR_BLOCK_WORDS, 0, stream,
                              (void *)slot, is_early);
}
