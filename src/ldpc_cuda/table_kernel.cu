/* The table-driven layered decoder: any code, and any mix of codes in one launch.
 *
 * A block decodes one group of frames at a time, and thread t owns lane t of every step. The posteriors are
 * in shared memory if they fit, and the messages stream through the L2 cache. The table says where a step
 * needs a barrier. */
#include "ldpc_cuda/table_kernel.h"

#include "ldpc_cuda/layered.cuh"
#include "ldpc_cuda/packet_stream.cuh"
#include "util_kernels/launch.cuh"

namespace
{

constexpr halves NARROW_CAP = 0x57F057F0; /* 127 */
constexpr int ANY_DEGREE = 0;
constexpr int LOADS_IN_FLIGHT = 16, PACKETS_IN_FLIGHT = 6;

/* As update_check, with each message rounded to a whole step. All sums are then exact. */
DEVICE_INLINE void update_check_narrow(halves *posteriors, halves *messages, int degree, halves seed,
                                       halves scale, halves offset)
{
#pragma unroll
    for (int e = 0; e < degree; e++)
        posteriors[e] = halves_subtract(posteriors[e], halves_subtract(messages[e], BYTE_BIAS));
    combine_others<RULE_MIN_SUM>(messages, posteriors, degree, seed);
#pragma unroll
    for (int e = 0; e < degree; e++) {
        messages[e] = halves_fma(shrink(messages[e], offset), scale, BYTE_BIAS);
        posteriors[e] = halves_add(posteriors[e], halves_subtract(messages[e], BYTE_BIAS));
    }
}

template <check_rule rule, bool on_chip, bool narrow>
struct table_checks {
    using Slot = slot_type<on_chip>;

    const step_table &table;
    halves *posteriors;
    packet_stream<on_chip, narrow> stream;
    bool soft_output;

    /* An odd slot is a folded word met from its high half, and is turned round. */
    DEVICE_INLINE halves &word_of(uint32_t slot) const
    {
        return posteriors[(Slot)slot / 2];
    }

    DEVICE_INLINE halves read(uint32_t slot) const
    {
        const halves word = word_of(slot);
        return __funnelshift_r(word, word, 16 * slot);
    }

    DEVICE_INLINE void write(uint32_t slot, halves value) const
    {
        word_of(slot) = __funnelshift_r(value, value, 16 * slot);
    }

    DEVICE_INLINE uint32_t gap_mask(uint32_t n_gapped_lanes) const
    {
        return threadIdx.x >= n_gapped_lanes ? 0 : table.shape.folded ? 0xFFFF : ~0u;
    }

    DEVICE_INLINE void write_with_repeats(const table_step &step, const uint32_t *slots, halves *values,
                                          int n_edges) const
    {
        const bool working = threadIdx.x < step.n_lanes;
#pragma unroll
        for (int e = 1; e < n_edges; e++) {
            if (e > step.n_repeats)
                break;
            values[e] = halves_subtract(values[e], read(slots[e]));
        }
        __syncthreads();
#pragma unroll
        for (int e = 0; e < n_edges; e++)
            if (working && (e == 0 || (e > step.n_repeats && e < step.degree)))
                write(slots[e], values[e]);
#pragma unroll
        for (int e = 1; e < n_edges; e++) {
            if (e > step.n_repeats)
                break;
            __syncthreads();
            if (working)
                write(slots[e], halves_add(read(slots[e]), values[e]));
        }
    }

    /* For steps of degree `least` to `most`, all in registers; or, for ANY_DEGREE, in local memory. */
    template <int least, int most>
    DEVICE_INLINE void run_step(const table_step &step, bool first_iteration, uint32_t running)
    {
        static_assert(most == ANY_DEGREE || least / PACKET_SLOTS == most / PACKET_SLOTS, "as many packets");
        constexpr int capacity =
            ((most == ANY_DEGREE ? MAX_TABLE_DEGREE : most) / PACKET_SLOTS + 1) * PACKET_SLOTS;
        const int n_edges = most == ANY_DEGREE ? step.degree : most, n_packets = n_edges / PACKET_SLOTS + 1;
        uint32_t leaf_and_slots[capacity], *slots = leaf_and_slots + 1;
        halves messages[capacity], values[capacity];
#pragma unroll
        for (int p = 0; p < n_packets; p++)
            stream.take(leaf_and_slots + p * PACKET_SLOTS, messages + p * PACKET_SLOTS, p, first_iteration);

        const halves seed = halves_signed_min(read(leaf_and_slots[0]), narrow ? NARROW_CAP : MESSAGE_CAP);
        if (step.barrier_first)
            __syncthreads();
#pragma unroll
        for (int e = 0; e < n_edges; e++)
            values[e] = read(slots[e]);
        const uint32_t gap = gap_mask(step.n_gapped_lanes);
        const halves in_gap = values[0];
        values[0] = blend(gap, NO_BIT, in_gap);
        if constexpr (narrow)
            update_check_narrow(values, messages, n_edges, seed, step.scale, step.offset);
        else
            update_check<rule>(values, messages, n_edges, seed,
                               (rule == RULE_MIN_SUM ? step.scale : HALVES_ONE) & running, step.offset);
        values[0] = blend(gap, in_gap, values[0]);

        if (step.n_repeats > 0) {
            write_with_repeats(step, slots, values, n_edges);
        } else if (threadIdx.x < step.n_lanes) {
#pragma unroll
            for (int e = 0; e < n_edges; e++)
                if (e < least || e < step.degree)
                    write(slots[e], values[e]);
        }
#pragma unroll
        for (int p = 0; p < n_packets; p++)
            stream.put_back(messages + p * PACKET_SLOTS);
    }

    /* Runs the steps from `index` on while their degree suits the first of these sizes that fits it. */
    template <int least, int most, int... larger>
    DEVICE_INLINE void run_steps(table_step &step, uint32_t &index, bool first_iteration, uint32_t running)
    {
        if constexpr (most != ANY_DEGREE) {
            if (step.degree > most)
                return run_steps<most + 1, larger...>(step, index, first_iteration, running);
        }
        do {
            const table_step next = table.steps[++index];
            run_step<least, most>(step, first_iteration, running);
            step = next;
        } while (step.degree >= least && (most == ANY_DEGREE || step.degree <= most));
    }

    DEVICE_INLINE void start()
    {
        stream.open();
    }

    DEVICE_INLINE void iterate(uint32_t iteration, uint32_t running)
    {
        table_step step = table.steps[0];
        for (uint32_t index = 0; step.degree > 0;) {
            if constexpr (on_chip)
                run_steps<1, 4, 5, 7, 11, 15, 19, 23, 31, ANY_DEGREE>(step, index, iteration == 0, running);
            else
                run_steps<1, 7, 15, 23, 31, ANY_DEGREE>(step, index, iteration == 0, running);
        }
    }

    /* Calls visit(leaf's slot, signed minimum of the other posteriors) for each check in some packets. */
    template <int in_flight, typename Visit>
    DEVICE_INLINE void for_each_check(uint32_t first_packet, uint32_t end_packet, Visit visit) const
    {
        uint32_t leaf_slot = 2 * table.n_words;
        halves others = NO_BIT;
        for (uint32_t start = first_packet; start < end_packet; start += in_flight) {
            uint32_t slots[in_flight][PACKET_SLOTS], tags[in_flight];
#pragma unroll
            for (int i = 0; i < in_flight; i++) {
                const uint32_t packet = smaller_of(start + i, end_packet - 1);
                unpack_slots<Slot>(slots[i], stream.packets + packet * SLOT_QUADS<Slot> * blockDim.x,
                                   blockDim.x);
                tags[i] = table.tags[packet];
            }
#pragma unroll
            for (int i = 0; i < in_flight; i++) {
                if (start + i >= end_packet)
                    break;
                halves least = blend(gap_mask(tags[i] >> PACKET_GAP_SHIFT), NO_BIT, read(slots[i][1]));
#pragma unroll
                for (int entry = 2; entry < PACKET_SLOTS; entry++)
                    least = halves_signed_min(least, read(slots[i][entry]));
                if (tags[i] & PACKET_STARTS_CHECK) {
                    visit(leaf_slot, others);
                    leaf_slot = slots[i][0];
                    others = least;
                } else {
                    others = halves_signed_min(others, halves_signed_min(least, read(slots[i][0])));
                }
            }
        }
        visit(leaf_slot, others);
    }

    /* The constant stands in for a missing leaf, and is large enough always to be decided as 0. */
    DEVICE_INLINE halves test(uint32_t first_packet, uint32_t end_packet) const
    {
        halves fails = 0;
        for_each_check<PACKETS_IN_FLIGHT>(first_packet, end_packet, [&](uint32_t leaf_slot, halves others) {
            fails |= leaf_check_fails(read(leaf_slot), others);
        });
        return fails;
    }

    DEVICE_INLINE halves test_first(uint32_t) const
    {
        return test(0, table.n_first_packets);
    }

    DEVICE_INLINE halves test_rest(uint32_t) const
    {
        return test(table.n_first_packets, table.n_packets);
    }

    DEVICE_INLINE void finish()
    {
        stream.close();
        if (!soft_output)
            return;
        for_each_check<1>(0, table.n_packets, [&](uint32_t leaf_slot, halves others) {
            if ((Slot)leaf_slot != 2 * table.n_words)
                write(leaf_slot, halves_add(read(leaf_slot), others));
        });
        __syncthreads();
    }
};

template <check_rule rule, bool on_chip, bool narrow>
DEVICE_INLINE void decode_frames(const table_job &work, const step_table &table, uint32_t first,
                                 uint32_t n_frames, block_votes &votes)
{
    char *scratch = work.scratch + blockIdx.x * work.scratch_bytes_per_block;
    uint4 *ring = dynamic_shared<uint4>();
    halves *posteriors = on_chip ? (halves *)(ring + RING_BYTES_PER_THREAD / QUAD_BYTES * blockDim.x)
                                 : (halves *)(scratch + work.message_bytes);
    if (threadIdx.x == 0)
        posteriors[table.n_words] = NO_BIT;

    const frame_group<slot_type<on_chip>> group = {work.job,   table.shape, table.slots, posteriors,
                                                   blockDim.x, first,       n_frames};
    table_checks<rule, on_chip, narrow> checks = {table,
                                                  posteriors,
                                                  {(const uint4 *)table.packets + threadIdx.x,
                                                   (uint4 *)scratch + threadIdx.x, ring + threadIdx.x,
                                                   table.n_packets},
                                                  work.job.soft != nullptr};
    group.prefetch();
    votes.cast(VOTE_HEARD, group.template load<LOADS_IN_FLIGHT>());
    solve_group(checks, group, votes, work.job.early_stop);
    if (work.job.soft)
        group.store_soft();
    __syncthreads();
}

DEVICE_INLINE uint32_t code_of(const decode_job &job, uint32_t index)
{
    return job.places ? job.places[position_of(job, index)].code : job.code;
}

template <check_rule rule, bool on_chip>
__global__ void __launch_bounds__(MAX_TABLE_THREADS) decode_by_table(const table_job work)
{
    __shared__ block_votes votes;
    const uint32_t n_frames = frames_to_decode(work.job);
    const uint32_t n_tasks = (n_frames + work.frames_per_task - 1) / work.frames_per_task;
    for (uint32_t task = blockIdx.x; task < n_tasks; task = votes.next_task) {
        const uint32_t end = smaller_of((task + 1) * work.frames_per_task, n_frames);
        for (uint32_t first = task * work.frames_per_task, count; first < end; first += count) {
            const uint32_t code = code_of(work.job, first);
            const step_table table = work.tables[code];
            const uint32_t room = smaller_of(table.shape.folded ? 1 : 2 * table.shape.n_pairs, end - first);
            for (count = 1; count < room && code_of(work.job, first + count) == code;)
                count++;
            if (rule == RULE_MIN_SUM && table.narrow)
                decode_frames<rule, on_chip, rule == RULE_MIN_SUM>(work, table, first, count, votes);
            else
                decode_frames<rule, on_chip, false>(work, table, first, count, votes);
        }
        if (threadIdx.x == 0)
            votes.next_task = draw_task(work.task_counter, n_tasks);
        __syncthreads();
    }
}

auto kernel_for(const table_launch *shape, check_rule rule)
{
    if (rule == RULE_MIN_SUM)
        return shape->on_chip ? decode_by_table<RULE_MIN_SUM, true> : decode_by_table<RULE_MIN_SUM, false>;
    return shape->on_chip ? decode_by_table<RULE_SUM_PRODUCT, true>
                          : decode_by_table<RULE_SUM_PRODUCT, false>;
}

} // namespace

qcrx_status table_kernel_prepare(const table_launch *shape, check_rule rule, size_t max_shared_bytes,
                                 unsigned *blocks_per_sm)
{
    TRY(allow_shared_bytes(kernel_for(shape, rule), max_shared_bytes - SHARED_BYTES_RESERVED));
    int n_blocks = 0;
    TRY_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n_blocks, kernel_for(shape, rule),
                                                           (int)shape->n_threads, shape->shared_bytes));
    *blocks_per_sm = n_blocks;
    return n_blocks > 0 ? QCRX_OK : FAIL(QCRX_ERR_DEVICE, "GPU: the decoder's kernel does not fit this card");
}

qcrx_status table_kernel_launch(const table_launch *shape, check_rule rule, unsigned n_blocks,
                                const table_job *job, cudaStream_t stream)
{
    return launch(kernel_for(shape, rule), n_blocks, shape->n_threads, shape->shared_bytes, stream, *job);
}
