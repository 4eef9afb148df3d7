/* The utility kernels' convention. A function named _cuda takes device pointers and only enqueues on its
 * stream; it exists only if QCRX_HAVE_CUDA. Its twin, named _plain, gives the same result on the host. */
#pragma once

typedef struct CUstream_st *gpu_stream; /* A cudaStream_t, spelt so that it needs no CUDA header. */
