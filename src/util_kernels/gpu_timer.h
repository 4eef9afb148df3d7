/* A stream, and the CUDA events that time work on it. A zeroed timer is closed. */
#pragma once

#include "util_kernels/cuda_status.h"

typedef struct {
    cudaStream_t stream;
    cudaEvent_t start, stop;
} gpu_timer;

/* On the current device. Close the timer even if this fails. */
static inline qcrx_status gpu_timer_open(gpu_timer *timer)
{
    TRY_CUDA(cudaStreamCreateWithFlags(&timer->stream, cudaStreamNonBlocking));
    TRY_CUDA(cudaEventCreate(&timer->start));
    return CUDA_STATUS(cudaEventCreate(&timer->stop));
}

static inline void gpu_timer_close(const gpu_timer *timer)
{
    if (timer->stop)
        (void)cudaEventDestroy(timer->stop);
    if (timer->start)
        (void)cudaEventDestroy(timer->start);
    if (timer->stream)
        (void)cudaStreamDestroy(timer->stream);
}

static inline qcrx_status gpu_timer_start(const gpu_timer *timer)
{
    return CUDA_STATUS(cudaEventRecord(timer->start, timer->stream));
}

/* Waits for what has been enqueued since the start. */
static inline qcrx_status gpu_timer_stop(const gpu_timer *timer, double *seconds)
{
    float milliseconds;
    TRY_CUDA(cudaEventRecord(timer->stop, timer->stream));
    TRY_CUDA(cudaEventSynchronize(timer->stop));
    TRY_CUDA(cudaEventElapsedTime(&milliseconds, timer->start, timer->stop));
    *seconds = 1e-3 * milliseconds;
    return QCRX_OK;
}
