#include "util_kernels/scan.h"

#include "base/arith.h"

/* A word for each tile, and one that hands the tiles out. */
size_t scan_workspace_bytes(size_t count)
{
    return (divide_up(count, SCAN_TILE_VALUES) + 1) * sizeof(uint64_t);
}

void scan_plain(uint32_t *sums, const uint32_t *values, size_t count, scan_kind kind)
{
    uint32_t before = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t through = before + values[i];
        sums[i] = kind == SCAN_INCLUSIVE ? through : before;
        before = through;
    }
}

void compact_plain(uint32_t *indices, uint32_t *n_indices, const uint32_t *flags, size_t count)
{
    *n_indices = 0;
    for (size_t i = 0; i < count; i++)
        if (flags[i])
            indices[(*n_indices)++] = (uint32_t)i;
}
