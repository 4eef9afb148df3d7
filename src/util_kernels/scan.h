/* Prefix sums, modulo 2^32, and the stream compaction that is built on them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/private_api.h"
#include "qcrx/status.h"
#include "util_kernels/gpu_stream.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    SCAN_EXCLUSIVE, /* sums[i] = values[0] + ... + values[i - 1] */
    SCAN_INCLUSIVE, /* sums[i] = values[0] + ... + values[i] */
} scan_kind;

/* Up to this many values take one launch. More take a memset and one launch. */
enum { SCAN_TILE_VALUES = 8192 };

/* Device memory, aligned to 8 bytes and holding anything, that serves one call at a time on up to `count`
 * values. Never 0. */
size_t scan_workspace_bytes(size_t count) PRIVATE_API("scan_workspace_bytes");

/* `sums` may be `values`. */
void scan_plain(uint32_t *sums, const uint32_t *values, size_t count, scan_kind kind);
qcrx_status scan_cuda(uint32_t *sums, const uint32_t *values, size_t count, scan_kind kind, void *workspace,
                      gpu_stream stream);

/* Lists the indices of the flags that are not 0, ascending, and writes how many there are. */
void compact_plain(uint32_t *indices, uint32_t *n_indices, const uint32_t *flags, size_t count);
qcrx_status compact_cuda(uint32_t *indices, uint32_t *n_indices, const uint32_t *flags, size_t count,
                         void *workspace, gpu_stream stream) PRIVATE_API("compact");

#ifdef __cplusplus
}
#endif
