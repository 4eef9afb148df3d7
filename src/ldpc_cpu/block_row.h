/* One block row of a quasi-cyclic matrix, over block columns that are kept as rings.
 *
 * The kernels write each new posterior to a spare ring in the order of the checks, which then takes the
 * column's place. So every store is aligned, and a column stays rotated as its latest block row left it. */
#pragma once

#include "ldpc_cpu/kernels.h"

typedef struct {
    int16_t *ring;
    uint32_t rotation; /* The ring's value 0 is this bit of the column. */
} ldpc_column;

typedef struct {
    const ldpc_kernels *kernels;
    uint32_t z, degree;
    const ldpc_circulant *circulants; /* [degree], those of one block side by side. */
    uint32_t gapped;                  /* Which of them check 0 does not read; `degree` or more for none. */
    ldpc_column *columns;
} ldpc_block_row;

typedef struct {
    ldpc_rule rule;
    ldpc_fine_correction correction;
    const int16_t *old_messages;
    int16_t *messages;
    int16_t **spare_rings; /* [degree], exchanged with the columns'. */
    ldpc_column *deferred; /* Flooding: these get the changes, in place of the columns. Else NULL. */
} ldpc_row_update;

void ldpc_update_block_row(const ldpc_block_row *row, const ldpc_row_update *update);
bool ldpc_block_row_holds(const ldpc_block_row *row);

/* Writes the column's z values in the order of its bits. */
void ldpc_column_read(int16_t *values, const ldpc_column *column, uint32_t z);
