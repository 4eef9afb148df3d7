#include "ldpc_cpu/kernels.h"

#include <math.h>

#include "base/cpu.h"

const ldpc_kernels *ldpc_choose_kernels(const ldpc_setup *setup)
{
    if (setup->options.no_simd)
        return &ldpc_portable_kernels;
#if defined(__x86_64__)
    if (cpu_has_avx512() && !setup->overrides.no_avx512)
        return &ldpc_avx512_kernels;
    return cpu_has_avx2() ? &ldpc_avx2_kernels : &ldpc_portable_kernels;
#elif defined(__aarch64__)
    return &ldpc_neon_kernels;
#else
    return &ldpc_portable_kernels;
#endif
}

ldpc_fine_correction ldpc_refine_correction(ldpc_correction correction)
{
    return (ldpc_fine_correction){(int16_t)lrintf(correction.scale * INT16_MAX),
                                  (int16_t)lrintf(correction.offset * LDPC_FINE_STEPS_PER_UNIT)};
}
