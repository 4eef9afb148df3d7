#include "ldpc_cpu/kernels.h"

#include <stdio.h>

#include "base/cpu.h"

ldpc_instruction_set ldpc_choose_instruction_set(const qcrx_decoder_options *options,
                                                 const ldpc_overrides *overrides)
{
    (void)overrides;
    if (!options->no_simd) {
#if defined(__x86_64__)
        if (cpu_has_avx512() && !overrides->no_avx512)
            return (ldpc_instruction_set){"avx512", &ldpc_fine_avx512, &ldpc_coarse_avx512};
        if (cpu_has_avx2())
            return (ldpc_instruction_set){"avx2", &ldpc_fine_avx2, &ldpc_coarse_avx2};
#elif defined(__aarch64__)
        return (ldpc_instruction_set){"neon", &ldpc_fine_neon, &ldpc_coarse_neon};
#endif
    }
    return (ldpc_instruction_set){"portable", &ldpc_fine_portable, &ldpc_coarse_portable};
}

void ldpc_name_cpu(ldpc_capacity *capacity, const char *instruction_set, unsigned n_threads)
{
    snprintf(capacity->device_name, sizeof capacity->device_name, "CPU (%s, %u thread%s)", instruction_set,
             n_threads, n_threads == 1 ? "" : "s");
}
