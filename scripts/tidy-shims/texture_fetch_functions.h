/* Clang 14 includes this header, which CUDA 12 and 13 lack. */
