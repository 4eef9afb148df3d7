#include "util_kernels/graph_transform.h"

#include <string.h>

#include "base/arith.h"
#include "util_kernels/matrix.h"
#include "util_kernels/scan.h"

enum { LISTS_BY_EDGE = 4 };

size_t edge_lists_bytes(circulant_shape shape)
{
    const size_t n_offsets = (size_t)shape.n_block_rows + 1 + shape.n_block_columns + 1;
    return (n_offsets + (size_t)LISTS_BY_EDGE * shape.n_edges) * sizeof(uint32_t);
}

edge_lists edge_lists_in(void *buffer, circulant_shape shape)
{
    edge_lists lists = {.shape = shape, .first_of_row = buffer};
    lists.first_of_column = lists.first_of_row + shape.n_block_rows + 1;
    lists.row = lists.first_of_column + shape.n_block_columns + 1;
    lists.column = lists.row + shape.n_edges;
    lists.shift = lists.column + shape.n_edges;
    lists.edges_by_column = lists.shift + shape.n_edges;
    return lists;
}

uint32_t longest_list(const uint32_t *first, uint32_t n_lists)
{
    uint32_t longest = 0;
    for (uint32_t i = 0; i < n_lists; i++)
        longest = MAX(longest, first[i + 1] - first[i]);
    return longest;
}

/* The scan's, then a cursor for each list, then the lists before they are put in order. */
size_t graph_transform_workspace_bytes(circulant_shape shape)
{
    const size_t n_lists = MAX(shape.n_block_rows, shape.n_block_columns);
    return scan_workspace_bytes(n_lists) + (n_lists + shape.n_edges) * sizeof(uint32_t);
}

/* Scattering leaves each list's cursor at the start of the next. */
static void rewind_cursors(uint32_t *first, uint32_t n_lists)
{
    memmove(first + 1, first, n_lists * sizeof *first);
    first[0] = 0;
}

void graph_transform_plain(const edge_lists *lists, const circulant_matrix *matrix)
{
    const circulant_shape shape = matrix->shape;
    matrix_row_sums_plain(lists->first_of_row, lists->first_of_column, matrix);
    scan_plain(lists->first_of_row, lists->first_of_row, shape.n_block_rows, SCAN_EXCLUSIVE);
    scan_plain(lists->first_of_column, lists->first_of_column, shape.n_block_columns, SCAN_EXCLUSIVE);

    for (uint32_t i = 0; i < shape.n_edges; i++) {
        const circulant entry = matrix->circulants[i];
        const uint32_t edge = lists->first_of_row[entry.row]++;
        lists->row[edge] = entry.row;
        lists->column[edge] = entry.column;
        lists->shift[edge] = entry.shift;
    }
    for (uint32_t edge = 0; edge < shape.n_edges; edge++)
        lists->edges_by_column[lists->first_of_column[lists->column[edge]]++] = edge;
    rewind_cursors(lists->first_of_row, shape.n_block_rows);
    rewind_cursors(lists->first_of_column, shape.n_block_columns);
}
