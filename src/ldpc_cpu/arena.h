/* Cuts one allocation into aligned arrays. With no base it only measures. */
#pragma once

#include <stdlib.h>

#include "base/error.h"
#include "ldpc_cpu/kernels.h"

typedef struct {
    uint8_t *base;
    size_t used_bytes;
} ldpc_arena;

static inline void *ldpc_arena_take(ldpc_arena *arena, size_t n_bytes)
{
    void *taken = arena->base ? arena->base + arena->used_bytes : NULL;
    arena->used_bytes += round_up(n_bytes, LDPC_MAX_VECTOR_BYTES);
    return taken;
}

static inline qcrx_status ldpc_allocate_aligned(void **out, size_t n_bytes)
{
    return posix_memalign(out, LDPC_MAX_VECTOR_BYTES, n_bytes) == 0 ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}
