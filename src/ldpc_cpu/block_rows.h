/* The block rows of a quasi-cyclic matrix, over block columns that are kept as rings.
 *
 * The kernels write each new posterior to a spare ring in the order of the checks, which then takes the
 * column's place. So every store is aligned, and a column stays rotated as its latest block row left it. */
#pragma once

#include "ldpc_cpu/engine.h"

typedef struct {
    void *ring;
    uint32_t rotation; /* The ring's value 0 is this bit of the column. */
} ldpc_column;

typedef struct {
    ldpc_rule rule;
    uint8_t *messages;
    const uint8_t
        *no_messages;      /* First iteration: a block row's worth of zeros, to read instead. Else NULL. */
    void **spare_rings;    /* [max_degree], exchanged with the columns'. */
    ldpc_column *deferred; /* Flooding: these get the changes, in place of the columns. Else NULL. */
} ldpc_sweep;

/* One iteration. */
void ldpc_sweep_block_rows(const ldpc_plan *plan, ldpc_column *columns, const ldpc_sweep *sweep);

/* Starts at `suspect_row`, and leaves there the row that failed, which is the likeliest to fail again. */
bool ldpc_block_rows_hold(const ldpc_plan *plan, ldpc_column *columns, uint32_t *suspect_row);

/* Writes the columns' values in the order of their bits. */
void ldpc_read_columns(const ldpc_plan *plan, void *values, const ldpc_column *columns, size_t n_columns);
