#include "support/device_memory.h"

#include <stdint.h>
#include <stdlib.h>

#include "support/harness.h"
#include "util_kernels/cuda_status.h"

enum { MAX_BUFFERS = 64, JUNK_BYTE = 0xA5 };

static void *buffers[MAX_BUFFERS];
static size_t n_buffers;

void *device_junk(size_t n_bytes)
{
    ck_assert_uint_lt(n_buffers, MAX_BUFFERS);
    void **buffer = &buffers[n_buffers++];
    assert_ok(CUDA_STATUS(cudaMalloc(buffer, n_bytes ? n_bytes : 1)));
    assert_ok(CUDA_STATUS(cudaMemset(*buffer, JUNK_BYTE, n_bytes)));
    assert_ok(CUDA_STATUS(cudaDeviceSynchronize()));
    return *buffer;
}

void *device_copy_of(const void *host, size_t n_bytes)
{
    void *buffer = device_junk(n_bytes);
    assert_ok(CUDA_STATUS(cudaMemcpy(buffer, host, n_bytes, cudaMemcpyHostToDevice)));
    assert_ok(CUDA_STATUS(cudaDeviceSynchronize()));
    return buffer;
}

void device_free_all(void)
{
    while (n_buffers > 0)
        assert_ok(CUDA_STATUS(cudaFree(buffers[--n_buffers])));
}

void device_read(void *host, const void *device, size_t n_bytes)
{
    assert_ok(CUDA_STATUS(cudaDeviceSynchronize()));
    assert_ok(CUDA_STATUS(cudaMemcpy(host, device, n_bytes, cudaMemcpyDeviceToHost)));
}

void assert_device_holds(const void *device, const void *expected, size_t n_bytes, const char *what)
{
    uint8_t *found = malloc(n_bytes + 1);
    ck_assert_ptr_nonnull(found);
    device_read(found, device, n_bytes);
    size_t n_equal = 0;
    while (n_equal < n_bytes && found[n_equal] == ((const uint8_t *)expected)[n_equal])
        n_equal++;
    free(found);
    ck_assert_msg(n_equal == n_bytes, "%s: differs at byte %zu of %zu", what, n_equal, n_bytes);
}
