#include "measure/bench/resident_memory.h"

#include "util_kernels/cuda_status.h"

/* The card stays this thread's current one, which the stream needs. */
static qcrx_status allocate(void **out, size_t n_bytes, uint32_t device)
{
    TRY_CUDA(cudaSetDevice((int)device));
    return CUDA_STATUS(cudaMalloc(out, n_bytes));
}

static void deallocate(void *buffer)
{
    if (buffer)
        (void)cudaFree(buffer);
}

static qcrx_status copy(void *to, const void *from, size_t n_bytes)
{
    TRY_CUDA(cudaMemcpyAsync(to, from, n_bytes, cudaMemcpyDefault, cudaStreamPerThread));
    return CUDA_STATUS(cudaStreamSynchronize(cudaStreamPerThread));
}

static qcrx_status open_stream(void **out)
{
    return CUDA_STATUS(cudaStreamCreateWithFlags((cudaStream_t *)out, cudaStreamNonBlocking));
}

static void close_stream(void *stream)
{
    (void)cudaStreamDestroy(stream);
}

const resident_memory resident_memory_cuda = {
    QCRX_MEMORY_DEVICE, cudaStreamPerThread, allocate, deallocate, copy, open_stream, close_stream};
