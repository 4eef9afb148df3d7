#include "ldpc/summary.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "ldpc/edges.h"
#include "util_kernels/graph_transform.h"
#include "util_kernels/matrix.h"

static uint32_t longest_list(const uint32_t *first, uint32_t n_lists)
{
    uint32_t longest = 0;
    for (uint32_t i = 0; i < n_lists; i++)
        longest = MAX(longest, first[i + 1] - first[i]);
    return longest;
}

qcrx_status ldpc_summarise(ldpc_summary *summary, const qcrx_code *code)
{
    const circulant_matrix matrix = {
        {code->z, code->n_block_rows, code->n_block_columns, code->n_circulants, code->gapped_circulant},
        code->circulants,
    };
    void *buffer = malloc(edge_lists_bytes(matrix.shape));
    if (!buffer)
        return FAIL_OUT_OF_MEMORY();
    const edge_lists graph = edge_lists_in(buffer, matrix.shape);
    graph_transform_plain(&graph, &matrix);

    *summary = (ldpc_summary){
        .n_edges = ldpc_count_edges(code),
        .max_check_degree = longest_list(graph.first_of_row, code->n_block_rows),
        .max_bit_degree = longest_list(graph.first_of_column, code->n_block_columns),
    };
    for (uint32_t column = 0; column < code->n; column++) {
        summary->n_punctured += code->sent_of_column[column] == LDPC_PUNCTURED;
        summary->n_known_zeros += code->sent_of_column[column] == LDPC_KNOWN_ZERO;
    }
    const qcrx_status status = matrix_four_cycles_plain(&summary->n_four_cycles, &graph);
    free(buffer);
    return status;
}

qcrx_status ldpc_list_message_bits(uint32_t **bits, const qcrx_code *code)
{
    *bits = calloc(code->k, sizeof **bits);
    if (!*bits)
        return FAIL_OUT_OF_MEMORY();
    for (uint32_t bit = 0, i = 0; i < code->k; bit++)
        if (code->column_of_bit[bit] == code->column_of_message[i])
            (*bits)[i++] = bit;
    return QCRX_OK;
}
