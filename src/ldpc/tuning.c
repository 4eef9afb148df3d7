#include "ldpc/tuning.h"

#include <string.h>

static ldpc_correction own_correction(const qcrx_code *code)
{
    if (code->gapped_circulant >= 0)
        return (ldpc_correction){1, 3 * code->k <= code->n ? 0.1875F : 0.375F};
    return (ldpc_correction){strncmp(code->name, "nr-", 3) == 0 ? 0.6875F : 0.8125F, 0};
}

void ldpc_tune_min_sum(ldpc_correction *of_block_row, const qcrx_code *code,
                       const qcrx_decoder_options *options)
{
    const ldpc_correction given = {options->scale > 0 ? options->scale : 1, options->offset};
    for (uint32_t row = 0; row < code->n_block_rows; row++)
        of_block_row[row] = options->scale > 0 || options->offset > 0 ? given : own_correction(code);
}
