/* Compiled kernels on disk, in $XDG_CACHE_HOME/qcrx or ~/.cache/qcrx. The cache only saves time: a file
 * that cannot be written, or is damaged, is passed over. */
#pragma once

#include <stdint.h>

#include "base/digest.h"
#include "ldpc_cuda/layered/jit/compiler.h"

cubin kernel_cache_find(uint64_t key); /* No bytes if there is none. */
void kernel_cache_keep(uint64_t key, const cubin *code);
