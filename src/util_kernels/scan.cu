/* A single-pass scan with decoupled look-back (Merrill and Garland, NVR-2016-002).
 *
 * A block scans one tile in registers and posts the tile's sum. It then adds up its predecessors' posts,
 * back to the first that covers everything before it, and posts that total in turn. Blocks take tiles in
 * the order that they start, so none waits for a block that is not running. A post is one 64-bit word,
 * so it needs no fence. */
#include "util_kernels/scan.h"

#include "util_kernels/launch.cuh"

namespace
{

constexpr unsigned BLOCK_THREADS = 256;
constexpr unsigned BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS;
constexpr unsigned QUAD = 4; /* Values in one 16-byte access. */
constexpr unsigned THREAD_QUADS = SCAN_TILE_VALUES / (BLOCK_THREADS * QUAD);
constexpr unsigned WARP_VALUES = SCAN_TILE_VALUES / BLOCK_WARPS;

/* A post has one of these above its sum, and is 0 until it is made. */
enum : uint64_t { SUM_OF_TILE = 1ull << 32, SUM_FROM_START = 2ull << 32 };

/* The workspace, zeroed. A lone tile has none. */
struct scan_progress {
    uint32_t *next_tile;
    volatile uint64_t *posts;
};

__device__ bool is_whole_quad(const uint32_t *values, size_t start, size_t count)
{
    return start + QUAD <= count && reinterpret_cast<uintptr_t>(values) % sizeof(uint4) == 0;
}

__device__ uint4 load_quad(const uint32_t *values, size_t start, size_t count)
{
    if (is_whole_quad(values, start, count))
        return *reinterpret_cast<const uint4 *>(values + start);
    const auto at = [&](size_t i) { return start + i < count ? values[start + i] : 0; };
    return make_uint4(at(0), at(1), at(2), at(3));
}

/* A use of the scan says what to add up, and what to do with each quad and the sum before it. */
struct prefix_sums {
    uint32_t *sums;
    const uint32_t *values;
    size_t count;
    scan_kind kind;

    __device__ uint4 load(size_t start) const
    {
        return load_quad(values, start, count);
    }

    __device__ void store(size_t start, uint4 quad, uint32_t before) const
    {
        const uint32_t x = before + quad.x, y = x + quad.y, z = y + quad.z;
        const uint4 out =
            kind == SCAN_INCLUSIVE ? make_uint4(x, y, z, z + quad.w) : make_uint4(before, x, y, z);
        if (is_whole_quad(sums, start, count)) {
            *reinterpret_cast<uint4 *>(sums + start) = out;
            return;
        }
        const uint32_t each[QUAD] = {out.x, out.y, out.z, out.w};
        for (unsigned i = 0; i < QUAD; i++)
            if (start + i < count)
                sums[start + i] = each[i];
    }
};

struct compaction {
    uint32_t *indices, *n_indices;
    const uint32_t *flags;
    size_t count;

    __device__ uint4 load(size_t start) const
    {
        const uint4 quad = load_quad(flags, start, count);
        return make_uint4(quad.x != 0, quad.y != 0, quad.z != 0, quad.w != 0);
    }

    __device__ void store(size_t start, uint4 quad, uint32_t before) const
    {
        const uint32_t is_kept[QUAD] = {quad.x, quad.y, quad.z, quad.w};
        for (unsigned i = 0; i < QUAD; i++)
            if (is_kept[i])
                indices[before++] = (uint32_t)(start + i);
        if (start < count && count <= start + QUAD)
            *n_indices = before;
    }
};

__device__ uint32_t warp_inclusive_sum(uint32_t value)
{
    for (unsigned distance = 1; distance < WARP_THREADS; distance *= 2) {
        const uint32_t earlier = __shfl_up_sync(WHOLE_WARP, value, distance);
        if (threadIdx.x % WARP_THREADS >= distance)
            value += earlier;
    }
    return value;
}

__device__ uint32_t from_last_lane(uint32_t value)
{
    return __shfl_sync(WHOLE_WARP, value, WARP_THREADS - 1);
}

/* For the block's first warp: lane i reads the post i + 1 tiles back, 32 tiles at a time. */
__device__ uint32_t sum_before_tile(volatile uint64_t *posts, uint32_t tile, uint32_t tile_sum)
{
    const unsigned lane = threadIdx.x;
    if (lane == 0)
        posts[tile] = SUM_OF_TILE | tile_sum;
    uint32_t before = 0;
    unsigned lanes_at_start = 0;
    for (int64_t other = (int64_t)tile - 1 - lane; !lanes_at_start; other -= WARP_THREADS) {
        uint64_t post;
        do
            post = other < 0 ? SUM_FROM_START : posts[other];
        while (__any_sync(WHOLE_WARP, post == 0));
        lanes_at_start = __ballot_sync(WHOLE_WARP, post >= SUM_FROM_START);
        const bool is_covered = lanes_at_start & ((1u << lane) - 1);
        before += from_last_lane(warp_inclusive_sum(is_covered ? 0 : (uint32_t)post));
    }
    if (lane == 0)
        posts[tile] = SUM_FROM_START | (before + tile_sum);
    return before;
}

/* A warp owns a run of the tile, and its lanes take that run's quads in turn. Only the tile's number and
 * the warps' sums pass through shared memory, with a barrier after each write. */
template <typename Use>
__global__ void __launch_bounds__(BLOCK_THREADS, 4) scan_tile(const Use use, const scan_progress progress)
{
    __shared__ uint32_t tile, of_warp[BLOCK_WARPS];
    const unsigned warp = threadIdx.x / WARP_THREADS, lane = threadIdx.x % WARP_THREADS;
    if (threadIdx.x == 0)
        tile = progress.next_tile ? atomicAdd(progress.next_tile, 1) : 0;
    __syncthreads();

    const size_t start = (size_t)tile * SCAN_TILE_VALUES + warp * WARP_VALUES + lane * QUAD;
    uint4 quads[THREAD_QUADS];
    uint32_t before_quad[THREAD_QUADS], warp_sum = 0;
#pragma unroll
    for (unsigned i = 0; i < THREAD_QUADS; i++)
        quads[i] = use.load(start + i * WARP_THREADS * QUAD);
#pragma unroll
    for (unsigned i = 0; i < THREAD_QUADS; i++) {
        const uint32_t quad_sum = quads[i].x + quads[i].y + quads[i].z + quads[i].w;
        const uint32_t through = warp_inclusive_sum(quad_sum);
        before_quad[i] = warp_sum + through - quad_sum;
        warp_sum += from_last_lane(through);
    }
    if (lane == 0)
        of_warp[warp] = warp_sum;
    __syncthreads();

    if (warp == 0) {
        const uint32_t own = lane < BLOCK_WARPS ? of_warp[lane] : 0;
        const uint32_t through = warp_inclusive_sum(own);
        const uint32_t before =
            progress.posts ? sum_before_tile(progress.posts, tile, from_last_lane(through)) : 0;
        if (lane < BLOCK_WARPS)
            of_warp[lane] = before + through - own;
    }
    __syncthreads();

#pragma unroll
    for (unsigned i = 0; i < THREAD_QUADS; i++)
        use.store(start + i * WARP_THREADS * QUAD, quads[i], of_warp[warp] + before_quad[i]);
}

template <typename Use>
qcrx_status launch_scan(const Use &use, void *workspace, cudaStream_t stream)
{
    const size_t n_tiles = divide_up(use.count, SCAN_TILE_VALUES);
    scan_progress progress = {};
    if (n_tiles > 1) {
        TRY_CUDA(cudaMemsetAsync(workspace, 0, scan_workspace_bytes(use.count), stream));
        progress = {static_cast<uint32_t *>(workspace), static_cast<uint64_t *>(workspace) + 1};
    }
    return launch(scan_tile<Use>, n_tiles, BLOCK_THREADS, 0, stream, use, progress);
}

} // namespace

qcrx_status scan_cuda(uint32_t *sums, const uint32_t *values, size_t count, scan_kind kind, void *workspace,
                      gpu_stream stream)
{
    return launch_scan(prefix_sums{sums, values, count, kind}, workspace, stream);
}

qcrx_status compact_cuda(uint32_t *indices, uint32_t *n_indices, const uint32_t *flags, size_t count,
                         void *workspace, gpu_stream stream)
{
    if (count == 0)
        return CUDA_STATUS(cudaMemsetAsync(n_indices, 0, sizeof *n_indices, stream));
    return launch_scan(compaction{indices, n_indices, flags, count}, workspace, stream);
}
