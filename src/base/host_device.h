#pragma once

/* Marks a function in a header that serves both C and CUDA kernels. */
#ifdef __CUDACC__
#define HOST_DEVICE static inline __host__ __device__
#else
#define HOST_DEVICE static inline
#endif
