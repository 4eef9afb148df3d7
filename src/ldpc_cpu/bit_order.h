/* Between the order of H's columns and the orders of the channel, the message and the codeword. */
#pragma once

#include "ldpc_cpu/engine.h"

/* Columns side by side whose sent bits are evenly spaced, or that are all unsent. */
typedef struct {
    uint32_t position, length;
    int32_t first_sent; /* As in sent_of_column. */
    int32_t stride;
} ldpc_run;

typedef struct {
    ldpc_run *runs;
    size_t n_runs;
    bool message_leads; /* It is the first k columns. */
} ldpc_bit_order;

/* Loading will put each block column `block_pitch` values after the one before. */
qcrx_status ldpc_bit_order_init(ldpc_bit_order *order, const qcrx_code *code, size_t block_pitch);
void ldpc_bit_order_free(ldpc_bit_order *order);

void ldpc_load_columns(const ldpc_bit_order *order, const ldpc_kernels *kernels, void *values,
                       const int8_t *llr);

/* `posterior` is by column, with no gaps. `soft` may be NULL. */
void ldpc_store_frame(const ldpc_bit_order *order, const ldpc_plan *plan, const void *posterior,
                      uint8_t *message, float *soft);
