/* The layered decoder for any mix of 5G NR codes. The generator unrolls each base graph, and a block reads
 * its frames' lifting size, rows and corrections at run time. A *task* is as many frames of one run as fill a
 * block. state.cuh says who computes what, and the generator places the barriers. */
#pragma once

#include "ldpc_cuda/layered/any_lifting/group.cuh"
#include "ldpc_cuda/layered/solve.cuh"

#ifdef __CUDA_ARCH__
#define SHARED_SIZE_BUILT_FOR SHARED_SIZE_OF_GENERATION(__CUDA_ARCH__ / 10)
#else
#define SHARED_SIZE_BUILT_FOR 0
#endif

static_assert(sizeof(any_lifting_work) + sizeof(block_votes) + 2 * QUAD_BYTES <= ANY_LIFTING_BYTES_RESERVED);

DEVICE_INLINE void enter_run(const any_lifting_job &work, uint32_t task, uint32_t n_tasks)
{
    const decode_job &job = work.job;
    any_lifting_work &own = run_of_block;
    const auto note = [&](run_start start, run_start end, uint32_t tasks_before) {
        own.first = start.first;
        own.end = end.first;
        own.first_task = start.first_task - tasks_before;
        own.end_task = end.first_task - tasks_before;
        own.shape_index = start.shape;
    };
    if (!job.places && threadIdx.x == 0)
        note({first_index(job), 0, job.shape}, {end_index(job), n_tasks, 0}, 0);
    for (uint32_t i = threadIdx.x; job.places && i < job.n_runs; i += NR_MAX_LIFTING) {
        const uint32_t tasks_before = job.runs[0].first_task;
        if (job.runs[i].first_task <= tasks_before + task && tasks_before + task < job.runs[i + 1].first_task)
            note(job.runs[i], job.runs[i + 1], tasks_before);
    }
    __syncthreads();
    if (threadIdx.x < sizeof(nr_shape) / 4)
        ((uint32_t *)&own.shape)[threadIdx.x] =
            ((const uint32_t *)(work.shapes + own.shape_index))[threadIdx.x];
    __syncthreads();
}

/* Of the run in hand. A second pass has more tasks than it needs, and the last have no frames. */
DEVICE_INLINE uint32_t frames_of_task(uint32_t task, uint32_t *first)
{
    const uint32_t group_frames = 2 * run_of_block.shape.n_pairs;
    *first = run_of_block.first + (task - run_of_block.first_task) * group_frames;
    return task < run_of_block.end_task && *first < run_of_block.end
               ? smaller_of(run_of_block.end - *first, group_frames)
               : 0;
}

/* The base graphs keep their messages in different places, which must hold finite values. */
template <typename Plan, typename Layers>
DEVICE_INLINE void decode_group(const any_lifting_job &work, block_votes &votes, uint32_t first,
                                uint32_t n_frames, uint32_t drawn, bool changes_graph)
{
    any_lifting_checks<Plan, Layers> checks;
    checks.global_quads = (uint4 *)(work.scratch + (size_t)blockIdx.x * work.scratch_bytes_per_block);
    if (changes_graph) {
        prefetch_frames(work.job, first, n_frames, run_of_block.shape.n_sent, NR_MAX_LIFTING);
        checks.prepare();
        wait_for_earlier_kernel();
    }
    const lifted_group<Plan> group = {work.job, first, n_frames};
    const uint32_t heard = group.load(checks);
    if (threadIdx.x == 0)
        votes.next_task = drawn;
    votes.cast(VOTE_HEARD, heard, NR_MAX_LIFTING);
    uint32_t next_first;
    if (const uint32_t n_next = frames_of_task(votes.next_task, &next_first))
        prefetch_frames(work.job, next_first, n_next, run_of_block.shape.n_sent, NR_MAX_LIFTING);
    solve_group(checks, group, votes, work.job.early_stop);
    if (work.job.soft)
        group.store_soft(checks, work.job.max_iterations);
}

template <typename Plan1, typename Layers1, typename Plan2, typename Layers2>
DEVICE_INLINE void decode_any_lifting(const any_lifting_job &work)
{
    __shared__ block_votes votes;
    __builtin_assume(threadIdx.x < NR_MAX_LIFTING);
    const decode_job &job = work.job;
    if (job.places ||
        job.selected) /* Otherwise only the LLRs are that kernel's, and the first group waits for them. */
        wait_for_earlier_kernel();
    const uint32_t n_frames = end_index(job) - first_index(job);
    const uint32_t n_tasks =
        uniform(job.places && n_frames > 0 ? job.runs[job.n_runs].first_task - job.runs[0].first_task
                                           : (n_frames + work.frames_per_task - 1) / work.frames_per_task);
    uint32_t latest_graph = 0;
    for (uint32_t task = blockIdx.x, end_task = 0; task < n_tasks;) {
        const uint32_t drawn = threadIdx.x == 0 ? draw_task(work.task_counter, n_tasks) : 0;
        if (task >= end_task)
            enter_run(work, task, n_tasks);
        uint32_t first;
        const uint32_t count = uniform(frames_of_task(task, &first)),
                       graph = uniform(run_of_block.shape.base_graph);
        if (count == 0) {
            if (threadIdx.x == 0)
                votes.next_task = drawn;
            __syncthreads();
        } else if (graph == 1) {
            decode_group<Plan1, Layers1>(work, votes, uniform(first), count, drawn, graph != latest_graph);
        } else {
            decode_group<Plan2, Layers2>(work, votes, uniform(first), count, drawn, graph != latest_graph);
        }
        latest_graph = count > 0 ? graph : latest_graph;
        end_task = uniform(run_of_block.end_task);
        task = uniform(votes.next_task);
        __syncthreads();
    }
}
