/* Flooding as Wang, Wu, Sun and Cavallaro lay it out (SASP 2011): each iteration is a check-node kernel
 * and an APP kernel over global memory, and a frame drops out once its tag shows that parity holds.
 *
 * No thread reads global memory that another writes in the same launch, but for tags and `heard`: all writers
 * store the same number, and the result is the same whether or not a reader has seen it. */
#include "ldpc_cuda/flooding/kernels.h"

#include "ldpc_cuda/check_node.cuh"
#include "ldpc_cuda/flooding/macro.cuh"
#include "ldpc_cuda/job.cuh"
#include "util_kernels/launch.cuh"

namespace
{

constexpr unsigned BLOCK_ITEMS = 64, LOADS_IN_FLIGHT = 4;
constexpr size_t PLAIN_SHARED_BYTES = 47 << 10; /* Of 48 KB, as a kernel has a word of its own. */

/* Calls use(e, load(e)) for each e below `count`, in order. A thread that waited for each load in turn
 * would leave the memory idle, so several go out together; past the end, the last is loaded again. */
template <typename Load, typename Use>
__device__ void for_each_edge(uint32_t count, Load load, Use use)
{
    for (uint32_t first = 0; first < count; first += LOADS_IN_FLIGHT) {
        decltype(load(0)) loaded[LOADS_IN_FLIGHT];
#pragma unroll
        for (unsigned i = 0; i < LOADS_IN_FLIGHT; i++)
            loaded[i] = load(min(first + i, count - 1));
#pragma unroll
        for (unsigned i = 0; i < LOADS_IN_FLIGHT; i++)
            if (first + i < count)
                use(first + i, loaded[i]);
    }
}

/* Unlike the others, this has a thread for each seat. */
__global__ void seat_frames(const flooding_round round)
{
    const decode_job &job = round.job;
    const size_t seat = thread_in_grid();
    if (seat >= round.n_macros * MACRO_FRAMES)
        return;
    const size_t index = first_index(job) + round.n_skipped + seat;
    const bool is_taken = index < end_index(job);
    round.tags[seat] = is_taken ? 0 : EMPTY_SEAT;
    if (!is_taken)
        return;
    round.seats[seat] = {place_of(job, index, round.code.n_sent, round.code.k, round.code.n),
                         position_of(job, index), false};
}

__global__ void load_llrs(const flooding_round round)
{
    const macro_share share(round);
    if (share.item >= round.code.n || !share.is_seated(0))
        return;
    const int32_t sent = round.code.sent_of_column[share.item];
    lanes bytes = all_pairs(0);
#pragma unroll
    for (unsigned frame = 0; frame < SHARE_FRAMES; frame++) {
        if (sent >= 0 && share.is_seated(frame))
            bytes.pairs[frame / 2] |= (uint8_t)round.job.llr[share.seats[frame].place.llr_offset + sent]
                                      << 16 * (frame % 2);
    }
#pragma unroll
    for (unsigned frame = 0; frame < SHARE_FRAMES; frame++)
        if ((uint8_t)bytes.of_frame(frame) && !share.seats[frame].heard)
            share.seats[frame].heard = true;
    const lanes llrs = each_pair(
        [&](uint32_t pair) { return sent == LDPC_KNOWN_ZERO ? KNOWN_ZERO : halves_from_int8(pair); }, bytes);
    share.channel[share.item * MACRO_SHARES] = llrs;
    share.posteriors[share.item * MACRO_SHARES] = llrs;
}

/* One check of a share's frames. */
struct check {
    const edge_lists &graph;
    const macro_share &share;
    uint32_t row, i, first_edge, degree;

    __device__ check(const edge_lists &of, const macro_share &in)
        : graph(of), share(in), row(in.item / of.shape.z), i(in.item % of.shape.z),
          first_edge(of.first_of_row[row]), degree(of.first_of_row[row + 1] - first_edge)
    {
    }

    __device__ lanes posterior(uint32_t e) const
    {
        const lanes value = share.posteriors[column_of_edge(&graph, first_edge + e, i) * MACRO_SHARES];
        const bool is_missing = is_missing_one(&graph.shape, first_edge + e, i);
        return each_pair([=](halves pair) { return is_missing ? NO_BIT : pair; }, value);
    }

    __device__ lanes &message(uint32_t e) const
    {
        return share.messages[((first_edge + e) * graph.shape.z + i) * MACRO_SHARES];
    }
};

__device__ lanes exclusive_or(const lanes &first, const lanes &second)
{
    return each_pair([](halves a, halves b) { return a ^ b; }, first, second);
}

/* Calls `visit` on this thread's check if one of its frames goes on. That returns the XOR of the posteriors,
 * and a frame for which it is negative gets tagged. A block stores its tags at once, as stores to one address
 * queue up. */
template <typename Visit>
__device__ void judge_checks(const flooding_round &round, int32_t n_iterations, Visit visit)
{
    __shared__ uint32_t failed;
    const macro_share share(round);
    const circulant_shape &shape = round.code.graph.shape;
    const uint32_t thread = threadIdx.y * MACRO_SHARES + threadIdx.x;
    const uint32_t running =
        share.item < shape.n_block_rows * shape.z ? share.running(round.job, n_iterations - 1) : 0;
    if (thread == 0)
        failed = 0;
    if (!__syncthreads_or(running))
        return;
    if (running) {
        const lanes signs = visit(check(round.code.graph, share));
        uint32_t negative = 0;
#pragma unroll
        for (unsigned frame = 0; frame < SHARE_FRAMES; frame++)
            negative |= (signs.of_frame(frame) >> 15 & 1) << frame;
        atomicOr(&failed, (negative & running) << threadIdx.x * SHARE_FRAMES);
    }
    __syncthreads();
    for (uint32_t frame = thread; frame < MACRO_FRAMES; frame += MACRO_SHARES * blockDim.y)
        if (failed >> frame & 1)
            share.macro_tags[frame] = n_iterations;
}

struct edge_values {
    lanes posterior, message;
};

template <check_rule rule>
__device__ lanes combine_input(const lanes &so_far, const edge_values &edge)
{
    const auto of_pair = [](halves others, halves posterior, halves message) {
        return combine<rule>(others, halves_subtract(posterior, message));
    };
    return each_pair(of_pair, so_far, edge.posterior, edge.message);
}

/* Returns the XOR of the posteriors that the last iteration left. A check may have any degree, so what the
 * forward pass has combined waits in shared memory, and the backward pass reads its inputs again from the
 * cache. */
template <check_rule rule>
__device__ lanes update_check_messages(const check &node, ldpc_correction correction, bool has_messages)
{
    const auto load = [&](uint32_t e) {
        edge_values edge = {node.posterior(e), all_pairs(0)};
        if (has_messages)
            edge.message = node.message(e);
        return edge;
    };
    const uint32_t stride = MACRO_SHARES * blockDim.y;
    lanes *earlier = dynamic_shared<lanes>() + threadIdx.y * MACRO_SHARES + threadIdx.x;

    lanes signs = all_pairs(0), so_far = all_pairs(MESSAGE_CAP);
    for_each_edge(node.degree, load, [&](uint32_t e, const edge_values &edge) {
        signs = exclusive_or(signs, edge.posterior);
        earlier[e * stride] = so_far;
        so_far = combine_input<rule>(so_far, edge);
    });

    const halves scale = halves_from_float(correction.scale);
    const halves offset = halves_from_float(correction.offset * QCRX_LLR_STEPS_PER_UNIT);
    const auto message_from = [&](halves before, halves after) {
        const halves others = combine<rule>(before, after);
        return rule == RULE_MIN_SUM ? halves_multiply(shrink(others, offset), scale) : others;
    };
    lanes later = all_pairs(NO_BIT);
    const auto load_from_end = [&](uint32_t n_later) { return load(node.degree - 1 - n_later); };
    for_each_edge(node.degree, load_from_end, [&](uint32_t n_later, const edge_values &edge) {
        const uint32_t e = node.degree - 1 - n_later;
        const lanes before = earlier[e * stride];
        node.message(e) = each_pair(message_from, before, later);
        later = combine_input<rule>(later, edge);
    });
    return signs;
}

template <check_rule rule>
__global__ void update_checks(const flooding_round round, int32_t n_iterations)
{
    judge_checks(round, n_iterations, [&](const check &node) {
        return update_check_messages<rule>(node, round.code.corrections[node.row], n_iterations > 0);
    });
}

__global__ void judge_last_iteration(const flooding_round round)
{
    judge_checks(round, round.job.max_iterations, [](const check &node) {
        lanes signs = all_pairs(0);
        for (uint32_t e = 0; e < node.degree; e++)
            signs = exclusive_or(signs, node.posterior(e));
        return signs;
    });
}

/* `chosen` has a bit for each frame. The operands come by value, so that each is loaded whole. */
__device__ lanes blend_frames(uint32_t chosen, lanes if_chosen, lanes otherwise)
{
    lanes result;
#pragma unroll
    for (unsigned pair = 0; pair < SHARE_PAIRS; pair++, chosen >>= 2) {
        const uint32_t mask = (chosen & 1 ? 0x0000FFFF : 0) | (chosen & 2 ? 0xFFFF0000 : 0);
        result.pairs[pair] = blend(mask, if_chosen.pairs[pair], otherwise.pairs[pair]);
    }
    return result;
}

/* The APP kernel. It starts at the last macro-codeword and ends at the first, so that each kernel begins with
 * what the other left in the L2 cache. A frame that has stopped keeps its posteriors. */
__global__ void update_bits(const flooding_round round, int32_t n_iterations)
{
    const macro_share share(round, gridDim.y - 1 - blockIdx.y);
    const uint32_t running = share.running(round.job, n_iterations);
    if (share.item >= round.code.n || !running)
        return;
    const edge_lists &graph = round.code.graph;
    const uint32_t z = graph.shape.z, column = share.item / z, j = share.item % z;
    lanes sum = share.channel[share.item * MACRO_SHARES];
    const uint32_t first = graph.first_of_column[column], degree = graph.first_of_column[column + 1] - first;
    const auto load = [&](uint32_t e) {
        const uint32_t edge = graph.edges_by_column[first + e], i = circulant_row(j, graph.shift[edge], z);
        const lanes message = share.messages[(edge * z + i) * MACRO_SHARES];
        const bool is_missing = is_missing_one(&graph.shape, edge, i);
        return each_pair([=](halves pair) { return is_missing ? 0 : pair; }, message);
    };
    for_each_edge(degree, load, [&](uint32_t, const lanes &message) {
        sum = each_pair([](halves a, halves b) { return halves_add(a, b); }, sum, message);
    });
    lanes &posterior = share.posteriors[share.item * MACRO_SHARES];
    if (running != (1 << SHARE_FRAMES) - 1)
        sum = blend_frames(running, sum, posterior);
    posterior = sum;
}

__device__ void store_verdict(const decode_job &job, const flooding_seat &seat, uint32_t tag)
{
    const bool parity_holds = tag < job.max_iterations, is_solved = parity_holds && seat.heard;
    const uint32_t n_iterations = job.early_stop && parity_holds ? tag + 1 : job.max_iterations;
    frame_verdict &verdict = job.verdicts[seat.place.result_offset];
    verdict.n_iterations = n_iterations + (job.selected ? verdict.n_iterations : 0);
    verdict.parity_ok = is_solved;
    if (job.unsolved)
        job.unsolved[seat.position] = !is_solved;
}

__global__ void store_messages(const flooding_round round)
{
    const macro_share share(round);
    if (share.item >= bytes_for_bits(round.code.k) || !share.is_seated(0))
        return;
    lanes signs = all_pairs(0);
    for (uint32_t bit = 8 * share.item; bit < min(8 * share.item + 8, round.code.k); bit++) {
        const lanes posterior = share.posteriors[round.code.column_of_message[bit] * MACRO_SHARES];
        signs =
            each_pair([=](halves so_far, halves pair) { return so_far | (pair & HALVES_SIGNS) >> bit % 8; },
                      signs, posterior);
    }
#pragma unroll
    for (unsigned frame = 0; frame < SHARE_FRAMES; frame++) {
        if (!share.is_seated(frame))
            continue;
        round.job.messages[share.seats[frame].place.message_offset + share.item] = signs.of_frame(frame) >> 8;
        if (share.item == 0)
            store_verdict(round.job, share.seats[frame], share.tags.of_frame[frame]);
    }
}

__global__ void store_soft(const flooding_round round)
{
    const macro_share share(round);
    if (share.item >= round.code.n || !share.is_seated(0))
        return;
    const lanes posterior = share.posteriors[round.code.column_of_bit[share.item] * MACRO_SHARES];
#pragma unroll
    for (unsigned frame = 0; frame < SHARE_FRAMES; frame++)
        if (share.is_seated(frame))
            round.job.soft[share.seats[frame].place.soft_offset + share.item] =
                low_half_to_float(posterior.of_frame(frame)) / QCRX_LLR_STEPS_PER_UNIT;
}

template <typename... Parameters, typename... Arguments>
qcrx_status launch_items(void (*kernel)(Parameters...), size_t n_items, size_t shared_bytes_per_thread,
                         cudaStream_t stream, const flooding_round &round, Arguments... arguments)
{
    unsigned block_items = BLOCK_ITEMS;
    while (block_items * MACRO_SHARES * shared_bytes_per_thread > PLAIN_SHARED_BYTES)
        block_items /= 2;
    return launch(kernel, dim3(divide_up(n_items, block_items), round.n_macros),
                  dim3(MACRO_SHARES, block_items), block_items * MACRO_SHARES * shared_bytes_per_thread,
                  stream, round, arguments...);
}

} // namespace

qcrx_status flooding_decode_round(const flooding_round *round, check_rule rule, gpu_stream stream)
{
    const flooding_code &code = round->code;
    const size_t n_checks = (size_t)code.graph.shape.n_block_rows * code.graph.shape.z;
    const auto check_kernel =
        rule == RULE_MIN_SUM ? update_checks<RULE_MIN_SUM> : update_checks<RULE_SUM_PRODUCT>;
    TRY(launch_threads(seat_frames, round->n_macros * MACRO_FRAMES, stream, *round));
    TRY(launch_items(load_llrs, code.n, 0, stream, *round));
    for (uint32_t n_iterations = 0; n_iterations < round->job.max_iterations; n_iterations++) {
        TRY(launch_items(check_kernel, n_checks, code.max_check_degree * sizeof(lanes), stream, *round,
                         n_iterations));
        TRY(launch_items(update_bits, code.n, 0, stream, *round, n_iterations));
    }
    TRY(launch_items(judge_last_iteration, n_checks, 0, stream, *round));
    TRY(launch_items(store_messages, bytes_for_bits(code.k), 0, stream, *round));
    return round->job.soft ? launch_items(store_soft, code.n, 0, stream, *round) : QCRX_OK;
}
