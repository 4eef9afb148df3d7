#include "ldpc_cpu/block_row.h"

#include <string.h>

static void view_columns(ldpc_view *views, const ldpc_block_row *row)
{
    const uint32_t z = row->z;
    for (uint32_t e = 0; e < row->degree; e++) {
        const ldpc_column *column = &row->columns[row->circulants[e].column];
        views[e] = (ldpc_view){column->ring, ldpc_wrap(row->circulants[e].shift + z - column->rotation, z)};
    }
}

static int16_t replace_value(int16_t *ring, uint32_t position, int16_t value, uint32_t z)
{
    const int16_t replaced = ring[position];
    ring[position] = value;
    if (position < LDPC_MAX_LANES)
        ring[position + z] = value;
    return replaced;
}

/* A missing edge is one to a bit that is surely 0. So that bit stands in while check 0 looks. */
static int16_t replace_gapped_bit(const ldpc_block_row *row, const ldpc_view *views, int16_t value)
{
    if (row->gapped >= row->degree)
        return 0;
    int16_t *ring = row->columns[row->circulants[row->gapped].column].ring;
    return replace_value(ring, views[row->gapped].start, value, row->z);
}

static void add_change(const ldpc_block_row *row, uint32_t shift, ldpc_column *target, const int16_t *updated,
                       ldpc_view before)
{
    const uint32_t first_check = ldpc_wrap(target->rotation + row->z - shift, row->z);
    before.start = ldpc_wrap(before.start + first_check, row->z);
    row->kernels->add_change(target->ring, (ldpc_view){updated, first_check}, before, row->z);
}

/* The first circulant of a block gives the column its new ring. Any others add their changes to that. */
static void settle(const ldpc_block_row *row, const ldpc_row_update *update, const ldpc_view *views)
{
    int16_t **updated = update->spare_rings;
    uint32_t previous_column = UINT32_MAX;
    for (uint32_t e = 0; e < row->degree; e++) {
        const ldpc_circulant edge = row->circulants[e];
        ldpc_column *column = &row->columns[edge.column];
        if (update->deferred) {
            add_change(row, edge.shift, &update->deferred[edge.column], updated[e], views[e]);
        } else if (edge.column == previous_column) {
            add_change(row, edge.shift, column, updated[e], views[e]);
        } else {
            int16_t *retired = column->ring;
            *column = (ldpc_column){updated[e], edge.shift};
            updated[e] = retired;
        }
        previous_column = edge.column;
    }
}

void ldpc_update_block_row(const ldpc_block_row *row, const ldpc_row_update *update)
{
    ldpc_view views[LDPC_MAX_DEGREE];
    view_columns(views, row);
    const int16_t gapped_bit = replace_gapped_bit(row, views, LDPC_SURELY_ZERO);
    row->kernels->update[update->rule](&(ldpc_checks){row->z, row->degree, views, update->spare_rings,
                                                      update->old_messages, update->messages,
                                                      update->correction});
    replace_gapped_bit(row, views, gapped_bit);
    if (row->gapped < row->degree)
        replace_value(update->spare_rings[row->gapped], 0, gapped_bit, row->z);
    settle(row, update, views);
}

bool ldpc_block_row_holds(const ldpc_block_row *row)
{
    ldpc_view views[LDPC_MAX_DEGREE];
    view_columns(views, row);
    const int16_t gapped_bit = replace_gapped_bit(row, views, LDPC_SURELY_ZERO);
    const bool holds = row->kernels->all_even(views, row->degree, row->z);
    replace_gapped_bit(row, views, gapped_bit);
    return holds;
}

void ldpc_column_read(int16_t *values, const ldpc_column *column, uint32_t z)
{
    const uint32_t n_before_wrap = z - column->rotation;
    memcpy(values + column->rotation, column->ring, n_before_wrap * sizeof *values);
    memcpy(values, column->ring + n_before_wrap, column->rotation * sizeof *values);
}
