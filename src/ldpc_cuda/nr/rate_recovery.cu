/* Descrambling, de-interleaving, rate recovery and HARQ combining, in one pass over the LLRs.
 *
 * A block takes one *window* of one code block's positions, and keeps their sums in shared memory. Its
 * threads read the LLRs where the caller has them, 16 bytes each, as pinned memory needs if the bus is to be
 * full. Each adds its own into place with an integer atomic, so repeats give the same sum in any order. After
 * a barrier, a thread finishes every 1,024th position. */
#include "ldpc_cuda/nr/kernels.h"

#include "ldpc_cuda/nr/job_copy.cuh"
#include "util_kernels/launch.cuh"

namespace
{

constexpr uint32_t THREADS = 1024;
constexpr uint32_t WINDOW_POSITIONS = NR_MAX_POSITIONS / 2; /* Their sums fit in any card's shared memory. */
constexpr uint32_t WINDOW_BYTES = WINDOW_POSITIONS * sizeof(int32_t);

template <typename Llr>
struct alignas(sizeof(uint4)) llr_chunk {
    static constexpr int32_t size = sizeof(uint4) / sizeof(Llr);
    Llr values[size];
};

/* `first` is aligned, and so may be below 0. What lies outside the block is not read, and is 0. */
template <typename Llr>
__device__ llr_chunk<Llr> load_chunk(const Llr *llr, int32_t first, int32_t n_llrs)
{
    llr_chunk<Llr> chunk;
    if (first >= 0 && first + chunk.size <= n_llrs) {
        const uint4 quad = *reinterpret_cast<const uint4 *>(llr + first);
        memcpy(&chunk, &quad, sizeof chunk);
        return chunk;
    }
#pragma unroll
    for (int32_t i = 0; i < chunk.size; i++)
        chunk.values[i] = first + i >= 0 && first + i < n_llrs ? llr[first + i] : 0;
    return chunk;
}

/* Bit i is the sequence's at the block's LLR first + i. */
__device__ uint32_t scrambling_from(const nr_job &job, const nr_tables &tables, int32_t first)
{
    if (!job.is_scrambled)
        return 0;
    const uint32_t index = job.first_llr + max(first, 0);
    const nr_gold_jump *jumps = tables.gold_jumps + index / 32;
    return __funnelshift_r(nr_gold_word(jumps[0], job.gold_head), nr_gold_word(jumps[1], job.gold_head),
                           index % 32)
           << max(-first, 0);
}

template <typename Llr>
__device__ void sum_llrs(int32_t *sums, uint32_t *first_nan, const nr_job &job, const nr_card_slot &slot)
{
    constexpr int32_t size = llr_chunk<Llr>::size;
    const nr_selection selection = job.selection;
    const Llr *llr = static_cast<const Llr *>(job.llr);
    const int32_t n_llrs = (int32_t)(selection.qm * selection.n_symbols),
                  skew = (uintptr_t)llr % sizeof(uint4) / sizeof(Llr);
    const float limit = job.llr_limit;
    for (int32_t first = (int32_t)threadIdx.x * size - skew; first < n_llrs; first += THREADS * size) {
        const llr_chunk<Llr> chunk = load_chunk(llr, first, n_llrs);
        const uint32_t flips = scrambling_from(job, *slot.tables, first);
        uint32_t symbol = max(first, 0) / selection.qm, bit = max(first, 0) % selection.qm;
#pragma unroll
        for (int32_t i = 0; i < size; i++) {
            const float value = chunk.values[i];
            if (isnan(value))
                atomicMin(first_nan, job.first_llr + first + i);
            const int32_t units = nr_llr_in_sum_units(value, slot.llr_factor, limit);
            const uint32_t place = nr_position_in_ring(&selection, nr_ring_index(&selection, symbol, bit)) -
                                   blockIdx.y * WINDOW_POSITIONS;
            if (place < WINDOW_POSITIONS)
                atomicAdd(&sums[place], flips >> i & 1 ? -units : units);
            if (first + i >= 0 && ++bit == selection.qm) {
                bit = 0;
                symbol++;
            }
        }
    }
}

/* All its reads go out before the first is needed. */
__device__ void combine_llrs(const int32_t *sums, const nr_job &job, const nr_card_slot &slot)
{
    constexpr uint32_t n_turns = (WINDOW_POSITIONS + THREADS - 1) / THREADS;
    const nr_selection selection = job.selection;
    const uint32_t first = blockIdx.y * WINDOW_POSITIONS + threadIdx.x,
                   end = min(job.n_positions, (blockIdx.y + 1) * WINDOW_POSITIONS),
                   n_kept = min(job.n_kept, end);
    const uint8_t *coset = slot.tables->coset.sent[job.code];
    int8_t *page = job.page ? job.page->llr : nullptr, *llr = slot.llr + job.llr_at;
    int8_t kept[n_turns];
    uint8_t flips[n_turns];
#pragma unroll
    for (uint32_t turn = 0, position = first; turn < n_turns; turn++, position += THREADS) {
        kept[turn] = page && position < n_kept ? page[position] : 0;
        flips[turn] = position < end ? coset[position / 8] : 0;
    }
#pragma unroll
    for (uint32_t turn = 0, position = first; turn < n_turns; turn++, position += THREADS) {
        if (position >= end)
            break;
        const int8_t value = nr_combined_llr(&selection, position, sums[turn * THREADS + threadIdx.x],
                                             kept[turn], flips[turn] << first % 8 & 0x80);
        llr[position] = value;
        if (page)
            page[position] = value;
    }
}

template <typename Llr>
__global__ void __launch_bounds__(THREADS) recover_rates(const nr_card_slot slot)
{
    __shared__ nr_job job;
    __shared__ uint32_t first_nan;
    int32_t *sums = dynamic_shared<int32_t>();
    copy_job(&job, &slot.given_jobs[blockIdx.x]);
    for (uint32_t i = threadIdx.x; i < WINDOW_BYTES / sizeof(uint4); i += THREADS)
        dynamic_shared<uint4>()[i] = {};
    if (threadIdx.x == 0)
        first_nan = NR_NO_NAN;
    __syncthreads();
    if (blockIdx.y * WINDOW_POSITIONS < job.n_positions) {
        sum_llrs<Llr>(sums, &first_nan, job, slot);
        __syncthreads();
        combine_llrs(sums, job, slot);
    }
    if (blockIdx.y > 0)
        return;
    copy_job(&slot.jobs[blockIdx.x].job, &job);
    if (threadIdx.x == 0)
        slot.jobs[blockIdx.x].first_nan = first_nan;
}

void (*const kernel_of_type[])(nr_card_slot) = {recover_rates<int8_t>, recover_rates<int16_t>,
                                                recover_rates<float>};

} // namespace

qcrx_status nr_recovery_prepare(void)
{
    for (const auto kernel : kernel_of_type)
        TRY(allow_shared_bytes(kernel, WINDOW_BYTES));
    return QCRX_OK;
}

qcrx_status nr_recover_rates_cuda(const nr_card_slot *slot, gpu_stream stream)
{
    const dim3 grid(slot->n_jobs, MAX(divide_up(slot->most_positions, WINDOW_POSITIONS), 1));
    return launch(kernel_of_type[slot->llr_type], grid, THREADS, WINDOW_BYTES, stream, *slot);
}
