/* Launching a kernel, and what most kernels need to know about their place in the grid. */
#pragma once

#include <cuda_runtime.h>
#include <stddef.h>

#include "base/arith.h"
#include "util_kernels/cuda_status.h"

constexpr unsigned WARP_THREADS = 32;
constexpr unsigned WHOLE_WARP = 0xFFFFFFFF;

template <typename T>
struct not_deduced {
    using type = T;
};

/* Only enqueues. The arguments convert to the kernel's parameter types, as in a call. An empty grid does
 * nothing. More than 48 KB of shared memory needs allow_shared_bytes first. */
template <typename... Parameters>
qcrx_status launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t shared_bytes,
                   cudaStream_t stream, typename not_deduced<Parameters>::type... arguments)
{
    if (grid.x == 0 || grid.y == 0 || grid.z == 0)
        return QCRX_OK;
    void *addresses[] = {&arguments...};
    return CUDA_STATUS(cudaLaunchKernel((const void *)kernel, grid, block, addresses, shared_bytes, stream));
}

/* Launches at least `n_threads` threads, which find their work by thread_in_grid. */
template <typename... Parameters>
qcrx_status launch_threads(void (*kernel)(Parameters...), size_t n_threads, cudaStream_t stream,
                           typename not_deduced<Parameters>::type... arguments)
{
    constexpr unsigned block_threads = 256;
    return launch(kernel, divide_up(n_threads, block_threads), block_threads, 0, stream, arguments...);
}

template <typename... Parameters>
qcrx_status allow_shared_bytes(void (*kernel)(Parameters...), size_t shared_bytes)
{
    return CUDA_STATUS(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)shared_bytes));
}

__device__ inline size_t thread_in_grid()
{
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

/* The block's `shared_bytes`, aligned to 16. */
template <typename T>
__device__ T *dynamic_shared()
{
    extern __shared__ uint4 dynamic_shared_memory[];
    return reinterpret_cast<T *>(dynamic_shared_memory);
}
