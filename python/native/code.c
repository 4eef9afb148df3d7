#include "code.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "ldpc/code/edges.h"
#include "ldpc/summary.h"

qcrx_status qcrx_python_code_from_memory(qcrx_code **out, const char *name, const void *bytes, size_t n_bytes,
                                         const qcrx_code_options *options)
{
    return ldpc_code_from_memory(out, name, bytes, n_bytes, options);
}

void qcrx_python_describe_code(code_description *description, const qcrx_code *code)
{
    *description = (code_description){code->name, code->z, code->m, ldpc_count_edges(code)};
}

qcrx_status qcrx_python_copy_edges(uint32_t *rows, uint32_t *columns, const qcrx_code *code)
{
    ldpc_circulant *edges;
    TRY(ldpc_list_edges(&edges, code));
    const uint32_t n_edges = ldpc_count_edges(code);
    for (uint32_t i = 0; i < n_edges; i++) {
        rows[i] = edges[i].row;
        columns[i] = edges[i].column;
    }
    free(edges);
    return QCRX_OK;
}

qcrx_status qcrx_python_copy_places(uint32_t *of_message, uint32_t *of_sent, const qcrx_code *code)
{
    uint32_t *listed;
    TRY(ldpc_list_message_bits(&listed, code));
    memcpy(of_message, listed, code->k * sizeof *listed);
    free(listed);
    for (uint32_t bit = 0; bit < code->n; bit++) {
        const int32_t sent = code->sent_of_column[code->column_of_bit[bit]];
        if (sent >= 0)
            of_sent[sent] = bit;
    }
    return QCRX_OK;
}
