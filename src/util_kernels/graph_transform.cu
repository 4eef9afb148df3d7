/* A thread for each edge. Atomic cursors scatter the edges into their lists in any order; each edge then
 * finds its place by counting the smaller ones in its list, so the result never depends on timing. */
#include "util_kernels/graph_transform.h"

#include "util_kernels/launch.cuh"
#include "util_kernels/matrix.h"
#include "util_kernels/scan.h"

namespace
{

/* A side of the graph says which list an item belongs to, and records the item once its place is known. */
struct check_side {
    edge_lists lists;
    const circulant *circulants;

    __device__ uint32_t list_of(uint32_t item) const
    {
        return circulants[item].row;
    }

    __device__ void record(uint32_t item, uint32_t edge) const
    {
        lists.row[edge] = circulants[item].row;
        lists.column[edge] = circulants[item].column;
        lists.shift[edge] = circulants[item].shift;
    }
};

struct bit_side {
    edge_lists lists;

    __device__ uint32_t list_of(uint32_t edge) const
    {
        return lists.column[edge];
    }

    __device__ void record(uint32_t edge, uint32_t place) const
    {
        lists.edges_by_column[place] = edge;
    }
};

template <typename Side>
__global__ void scatter(const Side side, const uint32_t *first, uint32_t *cursors, uint32_t *scattered)
{
    const size_t item = thread_in_grid();
    if (item >= side.lists.shape.n_edges)
        return;
    const uint32_t list = side.list_of(item);
    scattered[first[list] + atomicAdd(&cursors[list], 1)] = item;
}

template <typename Side>
__global__ void put_in_order(const Side side, const uint32_t *first, const uint32_t *scattered)
{
    const size_t item = thread_in_grid();
    if (item >= side.lists.shape.n_edges)
        return;
    const uint32_t list = side.list_of(item);
    uint32_t place = first[list];
    for (uint32_t other = first[list]; other < first[list + 1]; other++)
        place += scattered[other] < item;
    side.record(item, place);
}

/* On entry, the lists' lengths lie one place up in `first`. */
template <typename Side>
qcrx_status build_side(const Side &side, uint32_t *first, uint32_t n_lists, void *workspace,
                       cudaStream_t stream)
{
    const uint32_t n_edges = side.lists.shape.n_edges;
    uint32_t *cursors = static_cast<uint32_t *>(workspace) + scan_workspace_bytes(n_lists) / sizeof(uint32_t);
    uint32_t *scattered = cursors + n_lists;
    TRY_CUDA(cudaMemsetAsync(first, 0, sizeof *first, stream));
    TRY_CUDA(cudaMemsetAsync(cursors, 0, n_lists * sizeof *cursors, stream));
    TRY(scan_cuda(first + 1, first + 1, n_lists, SCAN_INCLUSIVE, workspace, stream));
    TRY(launch_threads(scatter<Side>, n_edges, stream, side, first, cursors, scattered));
    return launch_threads(put_in_order<Side>, n_edges, stream, side, first, scattered);
}

} // namespace

qcrx_status graph_transform_cuda(const edge_lists *lists, const circulant_matrix *matrix, void *workspace,
                                 gpu_stream stream)
{
    const circulant_shape shape = matrix->shape;
    TRY(matrix_row_sums_cuda(lists->first_of_row + 1, lists->first_of_column + 1, matrix, stream));
    TRY(build_side(check_side{*lists, matrix->circulants}, lists->first_of_row, shape.n_block_rows, workspace,
                   stream));
    return build_side(bit_side{*lists}, lists->first_of_column, shape.n_block_columns, workspace, stream);
}
