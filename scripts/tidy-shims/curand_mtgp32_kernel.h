/* Clang 14 includes this header last before any source, so here is what nvcc has and it lacks. */
#pragma once

#define __noinline__

template <typename T>
__device__ T __ldcs(const T *address);
template <typename T>
__device__ T __ldcg(const T *address);
template <typename T>
__device__ void __stcs(T *address, T value);
template <typename T>
__device__ void __stcg(T *address, T value);
