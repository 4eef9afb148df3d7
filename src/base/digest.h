/* A 64-bit digest that tells different or damaged data apart. It does not withstand forgery. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Start from 0. Saved results hold such digests, so the function must not change. */
static inline uint64_t digest_add(uint64_t digest, const void *bytes, size_t n_bytes)
{
    const uint64_t odd_multiplier = 0x9E3779B97F4A7C15;
    for (size_t i = 0; i < n_bytes; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot see into words. */
        digest = (digest ^ ((const uint8_t *)bytes)[i]) * odd_multiplier;
        digest ^= digest >> 29;
    }
    return digest;
}
