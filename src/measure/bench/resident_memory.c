#include "measure/bench/resident_memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static qcrx_status allocate(void **out, size_t n_bytes, uint32_t device)
{
    (void)device;
    *out = malloc(n_bytes);
    return *out ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

static qcrx_status copy(void *to, const void *from, size_t n_bytes)
{
    memcpy(to, from, n_bytes);
    return QCRX_OK;
}

const resident_memory *resident_memory_of(qcrx_backend backend)
{
    static const resident_memory host = {
        .kind = QCRX_MEMORY_HOST, .alloc = allocate, .free = free, .copy = copy};
#if QCRX_HAVE_CUDA
    if (backend == QCRX_BACKEND_CUDA)
        return &resident_memory_cuda;
#endif
    (void)backend;
    return &host;
}
