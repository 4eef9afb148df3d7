/* Cuts one allocation into aligned arrays. With no base it only measures. */
#pragma once

#include "ldpc_cpu/kernels.h"

typedef struct {
    uint8_t *base;
    size_t used_bytes;
} ldpc_arena;

static inline void *ldpc_arena_take(ldpc_arena *arena, size_t n_bytes)
{
    void *taken = arena->base ? arena->base + arena->used_bytes : NULL;
    arena->used_bytes += round_up(n_bytes, LDPC_ALIGNMENT_BYTES);
    return taken;
}
