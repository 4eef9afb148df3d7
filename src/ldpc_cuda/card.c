#include "ldpc_cuda/card.h"

#include <stdio.h>

#include "util_kernels/cuda_status.h"

enum { OLDEST_GENERATION = 75 };

size_t ldpc_cuda_device_count(void)
{
    int count = 0; /* Left unwritten when there is no driver. */
    if (cudaGetDeviceCount(&count) == cudaSuccess)
        return (size_t)count;
    (void)cudaGetLastError();
    return 0;
}

qcrx_status gpu_card_query(gpu_card *card, unsigned index)
{
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaErrorInsufficientDriver)
        return FAIL(QCRX_ERR_DEVICE, "no GPU: the NVIDIA driver is missing, or older than CUDA %d needs",
                    CUDART_VERSION / 1000);
    if (error != cudaSuccess)
        return FAIL(QCRX_ERR_DEVICE, "no GPU: %s", cudaGetErrorString(error));
    if (index >= (unsigned)count)
        return FAIL(QCRX_ERR_DEVICE, "there is no GPU %u: they count from 0, and there are %d", index, count);

    struct cudaDeviceProp properties;
    TRY_CUDA(cudaGetDeviceProperties(&properties, (int)index));
    *card = (gpu_card){
        .index = (int)index,
        .generation = 10 * properties.major + properties.minor,
        .n_sms = properties.multiProcessorCount,
        .registers_per_sm = properties.regsPerMultiprocessor,
        .threads_per_sm = properties.maxThreadsPerMultiProcessor,
        .blocks_per_sm = properties.maxBlocksPerMultiProcessor,
        .shared_bytes_per_block = properties.sharedMemPerBlockOptin,
        .shared_bytes_per_sm = properties.sharedMemPerMultiprocessor,
        .memory_bytes = properties.totalGlobalMem,
        .integrated = properties.integrated,
    };
    snprintf(card->name, sizeof card->name, "%.*s", (int)sizeof card->name - 1, properties.name);
    if (card->generation < OLDEST_GENERATION)
        return FAIL(QCRX_ERR_DEVICE, "%s is sm_%u, and the decoder needs sm_%d or later", card->name,
                    card->generation, OLDEST_GENERATION);
    return QCRX_OK;
}
