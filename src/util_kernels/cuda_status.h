/* Turns a CUDA failure into a status and a message. */
#pragma once

#include <cuda_runtime_api.h>

#include "base/error.h"

/* `action` names what was tried, for the message. */
static inline qcrx_status cuda_status(cudaError_t error, const char *action)
{
    if (error == cudaSuccess)
        return QCRX_OK;
    (void)cudaGetLastError(); /* So that a later call is not blamed for it. */
    const qcrx_status status = error == cudaErrorMemoryAllocation ? QCRX_ERR_MEMORY : QCRX_ERR_DEVICE;
    int name_length = 0;
    while (action[name_length] && action[name_length] != '(')
        name_length++;
    return FAIL(status, "GPU: %s (in %.*s)", cudaGetErrorString(error), name_length, action);
}

#define CUDA_STATUS(call) cuda_status(call, #call)
#define TRY_CUDA(call) TRY(cuda_status(call, #call))
