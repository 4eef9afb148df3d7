#include "ldpc_cpu/engine.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "ldpc/code/edges.h"

static ldpc_fine_correction refine(ldpc_correction correction)
{
    return (ldpc_fine_correction){(int16_t)lrintf(correction.scale * INT16_MAX),
                                  (int16_t)lrintf(correction.offset * LDPC_FINE_STEPS_PER_UNIT)};
}

qcrx_status ldpc_plan_init(ldpc_plan *plan, const qcrx_code *code, const qcrx_decoder_options *options,
                           const ldpc_kernels *kernels)
{
    *plan = (ldpc_plan){.code = code,
                        .schedule = options->schedule,
                        .kernels = kernels,
                        .corrections = calloc(code->n_block_rows, sizeof *plan->corrections),
                        .fine_corrections = calloc(code->n_block_rows, sizeof *plan->fine_corrections),
                        .first_circulant = calloc(code->n_block_rows + 1, sizeof *plan->first_circulant)};
    if (!plan->corrections || !plan->fine_corrections || !plan->first_circulant)
        return FAIL_OUT_OF_MEMORY();
    ldpc_index_block_rows(plan->first_circulant, code);
    TRY(ldpc_tune_min_sum(plan->corrections, code, options));
    for (uint32_t row = 0; row < code->n_block_rows; row++) {
        plan->fine_corrections[row] = refine(plan->corrections[row]);
        plan->max_degree = MAX(plan->max_degree, plan->first_circulant[row + 1] - plan->first_circulant[row]);
    }
    return QCRX_OK;
}

void ldpc_plan_free(ldpc_plan *plan)
{
    free(plan->corrections);
    free(plan->fine_corrections);
    free(plan->first_circulant);
}

qcrx_status ldpc_allocate_aligned(void **out, size_t n_bytes)
{
    return posix_memalign(out, LDPC_MAX_VECTOR_BYTES, n_bytes) == 0 ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

qcrx_status ldpc_cpu_alloc(void *state, void **out, size_t n_bytes)
{
    (void)state;
    return ldpc_allocate_aligned(out, n_bytes);
}

void ldpc_cpu_free(void *state, void *buffer)
{
    (void)state;
    free(buffer);
}
