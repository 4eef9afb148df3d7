/* What team.h stands on, on the card. */
#pragma once

#define TEAM_LOCAL __shared__
#define TEAM_NO_INLINE __noinline__
#define TEAM_UNROLL _Pragma("unroll")

enum { TEAM_WARP_THREADS = 32, TEAM_WARPS = TEAM_THREADS / TEAM_WARP_THREADS };

__device__ inline int team_rank()
{
    return (int)threadIdx.x;
}

__device__ inline int team_size()
{
    return TEAM_THREADS;
}

__device__ inline void team_wait()
{
    __syncthreads();
}

/* A butterfly within each warp, and then every thread joins the warps' results. */
template <typename Value, typename Join>
__device__ Value team_reduce(Value value, Join join)
{
    __shared__ Value of_warp[TEAM_WARPS];
    for (int distance = TEAM_WARP_THREADS / 2; distance > 0; distance /= 2)
        value = join(value, __shfl_xor_sync(UINT32_MAX, value, distance));
    team_wait();
    if (team_rank() % TEAM_WARP_THREADS == 0)
        of_warp[team_rank() / TEAM_WARP_THREADS] = value;
    team_wait();
    value = of_warp[0];
    for (int warp = 1; warp < TEAM_WARPS; warp++)
        value = join(value, of_warp[warp]);
    return value;
}

__device__ inline float team_sum(float value)
{
    return team_reduce(value, [](float a, float b) { return a + b; });
}

__device__ inline double team_sum_double(double value)
{
    return team_reduce(value, [](double a, double b) { return a + b; });
}

__device__ inline float team_max(float value)
{
    return team_reduce(value, [](float a, float b) { return fmaxf(a, b); });
}

__device__ inline void team_increment(uint32_t *count)
{
    atomicAdd(count, 1U);
}

__device__ inline void team_set_bits(uint32_t *word, uint32_t bits)
{
    atomicOr(word, bits);
}

__device__ inline bool team_try_lock(uint32_t *lock)
{
    const bool is_ours = atomicCAS(lock, 0U, 1U) == 0;
    __threadfence();
    return is_ours;
}

__device__ inline void team_unlock(uint32_t *lock)
{
    __threadfence();
    atomicExch(lock, 0U);
}

/* For global memory. */
__device__ inline void team_prefetch(const void *address)
{
    asm volatile("prefetch.L1 [%0];" ::"l"(address));
}
