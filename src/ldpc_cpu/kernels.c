#include "ldpc_cpu/kernels.h"

#include <stdio.h>

#include "base/cpu.h"

const ldpc_kernels *ldpc_choose_kernels(const qcrx_decoder_options *options, const ldpc_overrides *overrides)
{
    (void)overrides;
    if (options->no_simd)
        return &ldpc_portable_kernels;
#if defined(__x86_64__)
    if (cpu_has_avx512() && !overrides->no_avx512)
        return &ldpc_avx512_kernels;
    return cpu_has_avx2() ? &ldpc_avx2_kernels : &ldpc_portable_kernels;
#elif defined(__aarch64__)
    return &ldpc_neon_kernels;
#else
    return &ldpc_portable_kernels;
#endif
}

void ldpc_name_cpu(ldpc_capacity *capacity, const char *kernel_name, unsigned n_threads)
{
    snprintf(capacity->device_name, sizeof capacity->device_name, "CPU (%s, %u thread%s)", kernel_name,
             n_threads, n_threads == 1 ? "" : "s");
}
