#pragma once

#include "ldpc/nr/job.h"

/* A thread copies each word, so that the block waits for one read and not for many. */
__device__ inline void copy_job(nr_job *to, const nr_job *from)
{
    if (threadIdx.x < sizeof(nr_job) / sizeof(uint32_t))
        reinterpret_cast<uint32_t *>(to)[threadIdx.x] = reinterpret_cast<const uint32_t *>(from)[threadIdx.x];
}
