/* The engine for quasi-cyclic codes: the z checks of a block row are updated side by side. */
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "ldpc_cpu/bit_order.h"
#include "ldpc_cpu/block_rows.h"

/* The start of a workspace. The arrays follow it. */
typedef struct {
    ldpc_column *columns, *deferred; /* [n_block_columns]; the second for flooding only. */
    void **spare_rings;              /* [max_degree] */
    uint8_t *rings;                  /* The columns', then any deferred ones, then the spare ones. */
    uint8_t *messages;
    uint8_t *no_messages; /* NULL after the first iteration. */
    void *posterior;      /* [n] */
    uint32_t suspect_row;
} frame;

static uint32_t n_column_rings(const ldpc_plan *plan)
{
    return plan->code->n_block_columns * (plan->schedule == QCRX_SCHEDULE_FLOODING ? 2 : 1);
}

static size_t message_bytes(const ldpc_plan *plan, size_t n_circulants)
{
    return ldpc_message_bytes(plan->kernels, n_circulants, plan->code->z);
}

static frame lay_out(const ldpc_plan *plan, arena *memory)
{
    const qcrx_code *code = plan->code;
    const size_t ring_bytes = ldpc_ring_bytes(plan->kernels, code->z);
    frame f = {0};
    arena_take(memory, 1, sizeof f);
    f.columns = arena_take(memory, n_column_rings(plan), sizeof *f.columns);
    f.spare_rings = arena_take(memory, plan->max_degree, sizeof *f.spare_rings);
    f.rings = arena_take(memory, 1, (n_column_rings(plan) + plan->max_degree) * ring_bytes);
    f.messages = arena_take(memory, 1, message_bytes(plan, code->n_circulants));
    f.no_messages = arena_take(memory, 1, message_bytes(plan, plan->max_degree));
    f.posterior = arena_take(memory, (size_t)code->n, plan->kernels->value_bytes);
    return f;
}

static qcrx_status prepare(ldpc_plan *plan)
{
    arena measured = {0};
    lay_out(plan, &measured);
    plan->workspace_bytes = measured.n_bytes;
    plan->tables = calloc(1, sizeof(ldpc_bit_order));
    if (!plan->tables)
        return FAIL_OUT_OF_MEMORY();
    const size_t ring_values = ldpc_ring_bytes(plan->kernels, plan->code->z) / plan->kernels->value_bytes;
    return ldpc_bit_order_init(plan->tables, plan->code, ring_values);
}

static void release(ldpc_plan *plan)
{
    if (plan->tables)
        ldpc_bit_order_free(plan->tables);
    free(plan->tables);
}

static size_t all_columns_bytes(const ldpc_plan *plan)
{
    return plan->code->n_block_columns * ldpc_ring_bytes(plan->kernels, plan->code->z);
}

static void load(const ldpc_plan *plan, void *workspace, const int8_t *llr)
{
    const qcrx_code *code = plan->code;
    frame *f = workspace;
    *f = lay_out(plan, &(arena){.memory = workspace});
    const size_t ring_bytes = ldpc_ring_bytes(plan->kernels, code->z);
    uint8_t *ring = f->rings;
    for (uint32_t c = 0; c < n_column_rings(plan); c++, ring += ring_bytes)
        f->columns[c] = (ldpc_column){ring, 0};
    for (uint32_t e = 0; e < plan->max_degree; e++, ring += ring_bytes)
        f->spare_rings[e] = ring;
    memset(f->no_messages, 0, message_bytes(plan, plan->max_degree));

    ldpc_load_columns(plan->tables, plan->kernels, f->rings, llr);
    for (uint32_t c = 0; c < code->n_block_columns; c++)
        plan->kernels->close_ring(f->columns[c].ring, code->z);
    if (plan->schedule == QCRX_SCHEDULE_FLOODING) {
        f->deferred = f->columns + code->n_block_columns;
        memcpy(f->deferred->ring, f->rings, all_columns_bytes(plan));
    }
}

static void iterate(const ldpc_plan *plan, void *workspace, ldpc_rule rule)
{
    frame *f = workspace;
    ldpc_sweep_block_rows(plan, f->columns,
                          &(ldpc_sweep){rule, f->messages, f->no_messages, f->spare_rings, f->deferred});
    f->no_messages = NULL;
    if (f->deferred)
        memcpy(f->rings, f->deferred->ring, all_columns_bytes(plan));
}

static bool parity_holds(const ldpc_plan *plan, void *workspace)
{
    frame *f = workspace;
    return ldpc_block_rows_hold(plan, f->columns, &f->suspect_row);
}

static void store(const ldpc_plan *plan, void *workspace, uint8_t *message, float *soft)
{
    const qcrx_code *code = plan->code;
    const ldpc_bit_order *order = plan->tables;
    const frame *f = workspace;
    const size_t n_wanted = order->message_leads && !soft ? code->k : code->n;
    ldpc_read_columns(plan, f->posterior, f->columns, divide_up(n_wanted, code->z));
    ldpc_store_frame(order, plan, f->posterior, message, soft);
}

const ldpc_engine ldpc_circulant_engine = {prepare, release, load, iterate, parity_holds, store};
