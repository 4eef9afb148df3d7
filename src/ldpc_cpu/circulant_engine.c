/* The engine for quasi-cyclic codes: the z checks of a block row are updated side by side. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "ldpc_cpu/arena.h"
#include "ldpc_cpu/bit_order.h"
#include "ldpc_cpu/block_row.h"

typedef struct {
    ldpc_bit_order order;
    ldpc_fine_correction corrections[]; /* [n_block_rows] */
} tables;

/* The start of a workspace. The arrays follow it. */
typedef struct {
    ldpc_column *columns, *deferred; /* [n_block_columns]; the second for flooding only. */
    int16_t **spare_rings;           /* [max_degree] */
    int16_t *rings;                  /* The columns', then any deferred ones, then the spare ones. */
    int16_t *messages;
    int16_t *no_messages; /* One block row's worth of zeros: the first iteration reads these. */
    int16_t *posterior;   /* [n] */
    bool has_messages;
    uint32_t suspect_row; /* The latest to fail its checks, and so the likeliest to fail again. */
} frame;

static uint32_t n_column_rings(const ldpc_plan *plan)
{
    return plan->code->n_block_columns * (plan->schedule == QCRX_SCHEDULE_FLOODING ? 2 : 1);
}

static size_t message_bytes(const ldpc_plan *plan, size_t n_circulants)
{
    return ldpc_message_values(plan->kernels, n_circulants, plan->code->z) * sizeof(int16_t);
}

static frame lay_out(const ldpc_plan *plan, ldpc_arena *arena)
{
    const qcrx_code *code = plan->code;
    const size_t ring_bytes = ldpc_ring_values(code->z) * sizeof(int16_t);
    frame f = {0};
    ldpc_arena_take(arena, sizeof f);
    f.columns = ldpc_arena_take(arena, n_column_rings(plan) * sizeof *f.columns);
    f.spare_rings = ldpc_arena_take(arena, plan->max_degree * sizeof *f.spare_rings);
    f.rings = ldpc_arena_take(arena, (n_column_rings(plan) + plan->max_degree) * ring_bytes);
    f.messages = ldpc_arena_take(arena, message_bytes(plan, code->n_circulants));
    f.no_messages = ldpc_arena_take(arena, message_bytes(plan, plan->max_degree));
    f.posterior = ldpc_arena_take(arena, code->n * sizeof *f.posterior);
    return f;
}

static qcrx_status prepare(ldpc_plan *plan)
{
    const qcrx_code *code = plan->code;
    tables *own = plan->tables = calloc(1, sizeof *own + code->n_block_rows * sizeof *own->corrections);
    if (!own)
        return FAIL_OUT_OF_MEMORY();
    for (uint32_t row = 0; row < code->n_block_rows; row++)
        own->corrections[row] = ldpc_refine_correction(plan->corrections[row]);
    ldpc_arena measured = {0};
    lay_out(plan, &measured);
    plan->workspace_bytes = measured.used_bytes;
    return ldpc_bit_order_init(&own->order, code, ldpc_ring_values(code->z));
}

static void release(ldpc_plan *plan)
{
    tables *own = plan->tables;
    if (own)
        ldpc_bit_order_free(&own->order);
    free(own);
}

static size_t all_columns_bytes(const qcrx_code *code)
{
    return code->n_block_columns * ldpc_ring_values(code->z) * sizeof(int16_t);
}

static void load(const ldpc_plan *plan, void *workspace, const int8_t *llr)
{
    const qcrx_code *code = plan->code;
    const tables *own = plan->tables;
    frame *f = workspace;
    *f = lay_out(plan, &(ldpc_arena){.base = workspace});
    int16_t *ring = f->rings;
    for (uint32_t c = 0; c < n_column_rings(plan); c++, ring += ldpc_ring_values(code->z))
        f->columns[c] = (ldpc_column){ring, 0};
    for (uint32_t e = 0; e < plan->max_degree; e++, ring += ldpc_ring_values(code->z))
        f->spare_rings[e] = ring;
    memset(f->no_messages, 0, message_bytes(plan, plan->max_degree));

    ldpc_load_columns(&own->order, plan->kernels, f->rings, llr);
    for (uint32_t c = 0; c < code->n_block_columns; c++)
        plan->kernels->close_ring(f->columns[c].ring, code->z);
    if (plan->schedule == QCRX_SCHEDULE_FLOODING) {
        f->deferred = f->columns + code->n_block_columns;
        memcpy(f->deferred->ring, f->rings, all_columns_bytes(code));
    }
}

static ldpc_block_row block_row(const ldpc_plan *plan, const frame *f, uint32_t row)
{
    const qcrx_code *code = plan->code;
    const uint32_t first = plan->first_circulant[row];
    return (ldpc_block_row){.kernels = plan->kernels,
                            .z = code->z,
                            .degree = plan->first_circulant[row + 1] - first,
                            .circulants = code->circulants + first,
                            .gapped = (uint32_t)code->gapped_circulant - first,
                            .columns = f->columns};
}

static void iterate(const ldpc_plan *plan, void *workspace, ldpc_rule rule)
{
    const qcrx_code *code = plan->code;
    const tables *own = plan->tables;
    frame *f = workspace;
    ldpc_row_update update = {
        .rule = rule, .messages = f->messages, .spare_rings = f->spare_rings, .deferred = f->deferred};
    for (uint32_t r = 0; r < code->n_block_rows; r++) {
        const ldpc_block_row row = block_row(plan, f, r);
        update.correction = own->corrections[r];
        update.old_messages = f->has_messages ? update.messages : f->no_messages;
        ldpc_update_block_row(&row, &update);
        update.messages += ldpc_message_values(plan->kernels, row.degree, code->z);
    }
    f->has_messages = true;
    if (f->deferred)
        memcpy(f->rings, f->deferred->ring, all_columns_bytes(code));
}

static bool parity_holds(const ldpc_plan *plan, void *workspace)
{
    const uint32_t n_rows = plan->code->n_block_rows;
    frame *f = workspace;
    for (uint32_t i = 0; i < n_rows; i++, f->suspect_row = ldpc_wrap(f->suspect_row + 1, n_rows)) {
        const ldpc_block_row row = block_row(plan, f, f->suspect_row);
        if (!ldpc_block_row_holds(&row))
            return false;
    }
    return true;
}

static void store(const ldpc_plan *plan, void *workspace, uint8_t *message, float *soft)
{
    const qcrx_code *code = plan->code;
    const tables *own = plan->tables;
    const frame *f = workspace;
    const size_t n_wanted = own->order.message_leads && !soft ? code->k : code->n;
    for (size_t c = 0; c * code->z < n_wanted; c++)
        ldpc_column_read(f->posterior + c * code->z, &f->columns[c], code->z);
    ldpc_store_frame(&own->order, plan, f->posterior, message, soft);
}

const ldpc_engine ldpc_circulant_engine = {prepare, release, load, iterate, parity_holds, store};
