#pragma once

/* Marks a function in a header that serves both C and CUDA kernels. */
#ifdef __CUDACC__
#define HOST_DEVICE static inline __host__ __device__
#else
#define HOST_DEVICE static inline
#endif

/* The same, for a function that also sizes a kernel's arrays. */
#ifdef __CUDACC__
#define HOST_DEVICE_CONSTEXPR HOST_DEVICE constexpr
#else
#define HOST_DEVICE_CONSTEXPR HOST_DEVICE
#endif

/* Marks a function or a table in a C source that a .cu file compiles again for the card. */
#ifdef __CUDACC__
#define TWIN __device__
#else
#define TWIN
#endif
