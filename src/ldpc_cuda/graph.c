#include "ldpc_cuda/graph.h"

#include <stdlib.h>

#include "base/arith.h"
#include "util_kernels/cuda_status.h"
#include "util_kernels/graph_transform.h"

static uint32_t longest_list(const uint32_t *first, uint32_t n_lists)
{
    uint32_t longest = 0;
    for (uint32_t i = 0; i < n_lists; i++)
        longest = MAX(longest, first[i + 1] - first[i]);
    return longest;
}

/* `scratch` holds the transform's workspace, and then the circulants. */
static qcrx_status build_on_card(const ldpc_graph *graph, const qcrx_code *code, char *scratch)
{
    const circulant_shape shape = graph->device.shape;
    cudaStream_t stream = cudaStreamPerThread;
    void *circulants = scratch + graph_transform_workspace_bytes(shape);
    TRY_CUDA(cudaMemcpyAsync(circulants, code->circulants, shape.n_edges * sizeof(circulant),
                             cudaMemcpyHostToDevice, stream));
    TRY(graph_transform_cuda(&graph->device, &(circulant_matrix){shape, circulants}, scratch, stream));
    TRY_CUDA(cudaMemcpyAsync(graph->host.first_of_row, graph->device.first_of_row, edge_lists_bytes(shape),
                             cudaMemcpyDeviceToHost, stream));
    return CUDA_STATUS(cudaStreamSynchronize(stream));
}

qcrx_status ldpc_graph_create(ldpc_graph *graph, const qcrx_code *code)
{
    *graph = (ldpc_graph){0};
    const circulant_shape shape = {code->z, code->n_block_rows, code->n_block_columns, code->n_circulants,
                                   code->gapped_circulant};
    void *lists = malloc(edge_lists_bytes(shape));
    if (!lists)
        return FAIL_OUT_OF_MEMORY();
    graph->host = edge_lists_in(lists, shape);
    TRY_CUDA(cudaMalloc(&lists, edge_lists_bytes(shape)));
    graph->device = edge_lists_in(lists, shape);

    void *scratch;
    TRY_CUDA(
        cudaMalloc(&scratch, graph_transform_workspace_bytes(shape) + shape.n_edges * sizeof(circulant)));
    const qcrx_status status = build_on_card(graph, code, scratch);
    cudaFree(scratch);
    TRY(status);
    graph->max_check_degree = longest_list(graph->host.first_of_row, shape.n_block_rows);
    graph->max_bit_degree = longest_list(graph->host.first_of_column, shape.n_block_columns);
    return QCRX_OK;
}

void ldpc_graph_destroy(ldpc_graph *graph)
{
    free(graph->host.first_of_row);
    if (graph->device.first_of_row)
        cudaFree(graph->device.first_of_row);
    *graph = (ldpc_graph){0};
}
