/* Descrambling, de-interleaving, rate recovery and HARQ combining, in one pass over the LLRs.
 *
 * A row of the grid shares one code block, and its blocks take *tiles* of symbols in turn. A tile comes into
 * shared memory 16 bytes to a thread, as pinned memory needs if the bus is to be full. Neighbouring threads
 * then take the same bit of neighbouring symbols, which go to neighbouring positions. The thread that has a
 * position's first LLR also fetches its repeats, so no position has two writers. */
#include "ldpc_cuda/nr/kernels.h"

#include "ldpc_cuda/nr/job_copy.cuh"
#include "ldpc_cuda/ptx.cuh"
#include "util_kernels/launch.cuh"

namespace
{

constexpr uint32_t THREADS = 192, TURNS = 5, TILE_LLRS = THREADS * TURNS; /* Whole symbols of every size. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr uint32_t BLOCKS_PER_SM = 5; /* Its SM holds only 1,024 threads. */
#else
constexpr uint32_t BLOCKS_PER_SM = 7;
#endif
constexpr uint32_t CHUNK_BYTES = sizeof(uint4), NOWHERE = ~0u;

struct tile_space {
    uint4 chunks[TILE_LLRS * sizeof(float) / CHUNK_BYTES + 1]; /* Aligned as the caller's are. */
    uint32_t gold_words[WARP_THREADS];
};
static_assert(TILE_LLRS / 32 < WARP_THREADS, "one warp makes a tile's scrambling");

/* What lies outside the code block is not read. */
__device__ uint4 load_chunk(const uint8_t *chunk, const uint8_t *start, const uint8_t *end)
{
    if (chunk >= start && chunk + CHUNK_BYTES <= end)
        return *reinterpret_cast<const uint4 *>(chunk);
    uint32_t words[4] = {};
#pragma unroll
    for (uint32_t i = 0; i < CHUNK_BYTES; i++)
        words[i / 4] |= (chunk + i >= start && chunk + i < end ? chunk[i] : 0u) << 8 * (i % 4);
    return {words[0], words[1], words[2], words[3]};
}

template <typename Llr>
struct recovery {
    const nr_card_slot &slot;
    const nr_job &job;
    const nr_selection selection = job.selection;
    const uint32_t n_llrs = selection.qm * selection.n_symbols;

    /* Returns where the tile's first LLR will be, after a barrier. */
    __device__ const Llr *load_tile(tile_space &tile, uint32_t first) const
    {
        const Llr *llr = static_cast<const Llr *>(job.llr);
        const auto bytes_at = [&](uint32_t index) {
            return reinterpret_cast<const uint8_t *>(llr + min(index, n_llrs));
        };
        const uint32_t skew = (uintptr_t)bytes_at(first) % CHUNK_BYTES;
        const uint8_t *chunks = bytes_at(first) - skew;
#pragma unroll 1
        for (uint32_t i = threadIdx.x; chunks + i * CHUNK_BYTES < bytes_at(first + TILE_LLRS); i += THREADS)
            tile.chunks[i] = load_chunk(chunks + i * CHUNK_BYTES, bytes_at(0), bytes_at(n_llrs));
        if (const uint32_t lane = THREADS - 1 - threadIdx.x; lane < WARP_THREADS)
            tile.gold_words[lane] = gold_word(min((job.first_llr + first) / 32 + lane, NR_GOLD_WORDS - 1));
        return reinterpret_cast<const Llr *>(tile.chunks) + skew / sizeof(Llr);
    }

    __device__ uint32_t gold_word(uint32_t word) const
    {
        return job.is_scrambled ? nr_gold_word(slot.tables->gold_jumps[word], job.gold_head) : 0;
    }

    /* `index` counts in the code block, and `gold` is the word that has its bit. */
    __device__ int32_t in_sum_units(float value, uint32_t index, uint32_t gold) const
    {
        if (isnan(value))
            atomicMax(&slot.nan_marks[blockIdx.x], ~(job.first_llr + index));
        const int32_t units = nr_llr_in_sum_units(value, slot.llr_factor, job.llr_limit);
        return gold >> (job.first_llr + index) % 32 & 1 ? -units : units;
    }

    /* Adds the bits of e that lie `distance` after a thread's own, from where the caller has them. Repeats
     * come at the lowest rates, whose symbols are short, so neighbours' reads lie close. */
    __device__ void add_repeats(int32_t (&sums)[TURNS], const uint32_t (&sent)[TURNS],
                                uint32_t distance) const
    {
        uint32_t indices[TURNS];
        Llr values[TURNS];
#pragma unroll
        for (uint32_t turn = 0; turn < TURNS; turn++) {
            const bool is_repeated = sent[turn] < n_llrs - distance;
            const uint32_t repeat = is_repeated ? sent[turn] + distance : 0;
            indices[turn] = repeat % selection.n_symbols * selection.qm + repeat / selection.n_symbols;
            values[turn] = is_repeated ? static_cast<const Llr *>(job.llr)[indices[turn]] : 0;
        }
#pragma unroll
        for (uint32_t turn = 0; turn < TURNS; turn++)
            sums[turn] +=
                in_sum_units(values[turn], indices[turn], gold_word((job.first_llr + indices[turn]) / 32));
    }

    /* All the reads go out before the first is needed. */
    __device__ void finish(const uint32_t (&positions)[TURNS], const int32_t (&sums)[TURNS]) const
    {
        const uint8_t *coset = slot.tables->coset.sent[job.code];
        int8_t *page = job.page ? job.page->llr : nullptr, *llr = slot.llr + job.llr_at;
        int32_t kept[TURNS];
        uint32_t flips[TURNS];
#pragma unroll
        for (uint32_t turn = 0; turn < TURNS; turn++) {
            kept[turn] = page && positions[turn] < job.n_kept ? page[positions[turn]] : 0;
            flips[turn] = positions[turn] != NOWHERE ? coset[positions[turn] / 8] : 0;
        }
#pragma unroll
        for (uint32_t turn = 0; turn < TURNS; turn++) {
            const uint32_t position = positions[turn];
            const int8_t value = nr_combined_llr(&selection, position, sums[turn], kept[turn],
                                                 flips[turn] << position % 8 & 0x80);
            if (position != NOWHERE)
                llr[position] = value;
            if (position != NOWHERE && page)
                page[position] = value;
        }
    }

    __device__ void recover_tile(tile_space &tile, uint32_t first_symbol, uint32_t tile_symbols) const
    {
        const uint32_t first = first_symbol * selection.qm;
        const Llr *llr = load_tile(tile, first);
        __syncthreads();
        uint32_t sent[TURNS], positions[TURNS]; /* In e and in d. */
        int32_t sums[TURNS] = {};
        uint32_t bit = threadIdx.x / tile_symbols, symbol = threadIdx.x % tile_symbols;
#pragma unroll
        for (uint32_t turn = 0; turn < TURNS; turn++) {
            const uint32_t in_e = bit * selection.n_symbols + first_symbol + symbol,
                           own = symbol * selection.qm + bit;
            sent[turn] = positions[turn] = NOWHERE;
            if (first_symbol + symbol < selection.n_symbols && in_e < selection.n_ring_bits) {
                const uint32_t ahead = selection.start + in_e;
                sent[turn] = in_e;
                positions[turn] = nr_position_in_ring(&selection, min(ahead, ahead - selection.n_ring_bits));
                sums[turn] = in_sum_units(llr[own], first + own,
                                          tile.gold_words[((job.first_llr + first) % 32 + own) / 32]);
            }
#pragma unroll 1
            for (symbol += THREADS; symbol >= tile_symbols; symbol -= tile_symbols)
                bit++;
        }
        __syncthreads();
#pragma unroll 1
        for (uint32_t distance = selection.n_ring_bits; distance < n_llrs; distance += selection.n_ring_bits)
            add_repeats(sums, sent, distance);
        finish(positions, sums);
    }

    __device__ bool is_sent(uint32_t position) const
    {
        const uint32_t index =
                           position < selection.first_filler ? position : position - selection.n_filler_bits,
                       behind = index - selection.start;
        return position - selection.first_filler >= selection.n_filler_bits &&
               index < selection.n_ring_bits && min(behind, behind + selection.n_ring_bits) < n_llrs;
    }

    /* The filler, and the positions that this transmission does not reach. */
    __device__ void fill_unsent(uint32_t first) const
    {
        uint32_t positions[TURNS];
        bool has_any = false;
#pragma unroll
        for (uint32_t turn = 0, position = first + threadIdx.x; turn < TURNS; turn++, position += THREADS) {
            positions[turn] = position < job.n_positions && !is_sent(position) ? position : NOWHERE;
            has_any |= positions[turn] != NOWHERE;
        }
        if (has_any)
            finish(positions, {});
    }
};

/* A read of the host's memory takes microseconds, so the first jobs come with the launch. */
struct first_jobs {
    static constexpr uint32_t size = 24;
    nr_job jobs[size];
};

template <typename Llr>
__global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    recover_rates(const __grid_constant__ nr_card_slot slot, const __grid_constant__ first_jobs sent_along)
{
    __shared__ nr_job job;
    __shared__ tile_space tile;
    if (slot.n_jobs <=
        sent_along.size) /* The decoder's blocks fill their SMs, so only a small slot has room for both. */
        let_next_kernel_start();
    copy_job(&job, (blockIdx.x < sent_along.size ? sent_along.jobs : slot.given_jobs) + blockIdx.x);
    __syncthreads();
    if (blockIdx.y == 0)
        copy_job(&slot.jobs[blockIdx.x], &job);
    if (job.n_positions == 0)
        return;
    const recovery<Llr> own = {slot, job};
    const uint32_t tile_symbols = TILE_LLRS / own.selection.qm,
                   end_symbol = min(own.selection.n_symbols, own.selection.n_ring_bits);
    for (uint32_t first = blockIdx.y * tile_symbols; first < end_symbol; first += gridDim.y * tile_symbols)
        own.recover_tile(tile, first, tile_symbols);
    for (uint32_t first = (gridDim.y - 1 - blockIdx.y) * TILE_LLRS; first < job.n_positions;
         first += gridDim.y * TILE_LLRS)
        own.fill_unsent(first);
}

void (*const kernel_of_type[])(nr_card_slot, first_jobs) = {recover_rates<int8_t>, recover_rates<int16_t>,
                                                            recover_rates<float>};

} // namespace

qcrx_status nr_recovery_prepare(void)
{
    cudaFuncAttributes attributes;
    for (const auto kernel : kernel_of_type)
        TRY_CUDA(cudaFuncGetAttributes(&attributes, kernel));
    return QCRX_OK;
}

/* Each block may first wait for its job to cross the bus, so there are no more than can wait together. */
qcrx_status nr_recover_rates_cuda(const nr_card_slot *slot, gpu_stream stream)
{
    if (slot->n_jobs == 0)
        return QCRX_OK;
    const size_t n_sharers =
        MIN(slot->n_sms * BLOCKS_PER_SM / slot->n_jobs, divide_up(slot->most_positions, TILE_LLRS));
    first_jobs sent_along = {};
    memcpy(sent_along.jobs, slot->given_jobs, MIN(slot->n_jobs, sent_along.size) * sizeof(nr_job));
    return launch(kernel_of_type[slot->llr_type], dim3(slot->n_jobs, MAX(n_sharers, 1)), THREADS, 0, stream,
                  *slot, sent_along);
}
