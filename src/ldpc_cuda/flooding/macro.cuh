/* A thread's share of a macro-codeword. blockIdx.y chooses the macro-codeword, threadIdx.x the share, and the
 * other two indices an *item*: a check, a bit or a byte. */
#pragma once

#include "ldpc_cuda/flooding/kernels.h"
#include "ldpc_cuda/ptx.cuh"

/* Enough frames that finding an address costs little for each, and that a thread loads 16 bytes at once. */
constexpr unsigned SHARE_PAIRS = 4, SHARE_FRAMES = 2 * SHARE_PAIRS, MACRO_SHARES = MACRO_PAIRS / SHARE_PAIRS;

constexpr int32_t EMPTY_SEAT = -2; /* A tag too old for any kernel. */

/* One value of each of a share's frames. */
struct alignas(SHARE_PAIRS * sizeof(halves)) lanes {
    halves pairs[SHARE_PAIRS];

    /* In the low half. */
    __device__ halves of_frame(unsigned frame) const
    {
        return pairs[frame / 2] >> 16 * (frame % 2);
    }
};

template <typename Function, typename... Lanes>
__device__ lanes each_pair(Function function, const Lanes &...operands)
{
    lanes result;
#pragma unroll
    for (unsigned pair = 0; pair < SHARE_PAIRS; pair++)
        result.pairs[pair] = function(operands.pairs[pair]...);
    return result;
}

__device__ inline lanes all_pairs(halves value)
{
    return each_pair([=] { return value; });
}

struct alignas(lanes) share_tags {
    int32_t of_frame[SHARE_FRAMES];
};

/* Element i of an array is at [i * MACRO_SHARES]. */
struct macro_share {
    uint32_t item;
    flooding_seat *seats;
    int32_t *macro_tags;
    share_tags tags; /* As they were when the thread began. */
    lanes *channel, *posteriors, *messages;

    __device__ explicit macro_share(const flooding_round &round, size_t macro = blockIdx.y)
        : item(blockIdx.x * blockDim.y + threadIdx.y)
    {
        const circulant_shape &shape = round.code.graph.shape;
        const auto own_part = [&](uint32_t *array, uint32_t n_values) {
            return reinterpret_cast<lanes *>(array) + macro * n_values * MACRO_SHARES + threadIdx.x;
        };
        seats = round.seats + macro * MACRO_FRAMES + threadIdx.x * SHARE_FRAMES;
        macro_tags = round.tags + macro * MACRO_FRAMES;
        tags = reinterpret_cast<const share_tags *>(macro_tags)[threadIdx.x];
        channel = own_part(round.channel, round.code.n);
        posteriors = own_part(round.posteriors, round.code.n);
        messages = own_part(round.messages, shape.n_edges * shape.z);
    }

    __device__ bool is_seated(unsigned frame) const
    {
        return tags.of_frame[frame] != EMPTY_SEAT;
    }

    /* A bit for each frame that goes on after `n_iterations`. */
    __device__ uint32_t running(const decode_job &job, int32_t n_iterations) const
    {
        const int32_t oldest = job.early_stop ? n_iterations : EMPTY_SEAT + 1;
        uint32_t mask = 0;
#pragma unroll
        for (unsigned frame = 0; frame < SHARE_FRAMES; frame++)
            mask |= (tags.of_frame[frame] >= oldest) << frame;
        return mask;
    }
};
