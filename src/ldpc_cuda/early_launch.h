/* Programmatic dependent launch, from sm_90: a kernel starts while the one before it in the stream still
 * runs, and calls wait_for_earlier_kernel (ptx.cuh) before it touches that one's data. It saves a few
 * microseconds a kernel. */
#pragma once

#include <stdbool.h>

#include "util_kernels/cuda_status.h"

/* A card may be running the code of an earlier generation, which would not wait. */
static inline bool can_launch_early(const struct cudaFuncAttributes *kernel)
{
    return kernel->ptxVersion >= 90;
}

/* cudaLaunchKernel, for a kernel of one argument and one dimension. */
static inline qcrx_status launch_maybe_early(const void *kernel, unsigned n_blocks, unsigned n_threads,
                                             size_t shared_bytes, cudaStream_t stream, void *argument,
                                             bool is_early)
{
    cudaLaunchAttribute early;
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t launch = {{n_blocks, 1, 1}, {n_threads, 1, 1}, shared_bytes, stream,
                                       &early,           is_early};
    return n_blocks ? CUDA_STATUS(cudaLaunchKernelExC(&launch, kernel, &argument)) : QCRX_OK;
}
