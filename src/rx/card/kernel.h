/* Makes a kernel of a TWIN function, for the card and for its twin on the host. */
#pragma once

#include "rx/card/team.h"

/* Each of a launch's teams gets the same arguments, and its own number from 0. */
typedef struct {
    void (*on_host)(void *arguments, int team);
    void (*on_card)(void); /* For cudaLaunchKernel. NULL in a build without CUDA. */
} card_kernel;

/* Defines the card_kernel `name`, which runs `function(type *arguments, int team)`. Two teams fit an SM. */
#if defined(__CUDACC__)
#define CARD_KERNEL(name, function, type)                                                                    \
    extern "C" __global__ void __launch_bounds__(TEAM_THREADS, 2) name##_on_card(void *arguments)            \
    {                                                                                                        \
        function((type *)arguments, (int)blockIdx.x);                                                        \
    }                                                                                                        \
    static_assert(true, "takes the semicolon")
#else
#if QCRX_HAVE_CUDA
#define KERNEL_ON_CARD(name) name##_on_card
#else
#define KERNEL_ON_CARD(name) 0
#endif
#define CARD_KERNEL(name, function, type)                                                                    \
    void name##_on_card(void);                                                                               \
    static void name##_on_host(void *arguments, int team)                                                    \
    {                                                                                                        \
        function((type *)arguments, team);                                                                   \
    }                                                                                                        \
    const card_kernel name = {name##_on_host, KERNEL_ON_CARD(name)}
#endif
