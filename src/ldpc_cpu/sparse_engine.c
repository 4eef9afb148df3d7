/* The engine for matrices with no structure: the bits of a group of checks are gathered into rings, go
 * through the same fine kernels as a block row, and are scattered back. */
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "ldpc_cpu/bit_order.h"
#include "ldpc_cpu/check_groups.h"

typedef struct {
    ldpc_bit_order order;
    ldpc_check_groups checks;
    size_t n_message_bytes;
} tables;

/* The start of a workspace. The arrays follow it. */
typedef struct {
    ldpc_view *gathered; /* [max_degree] */
    void **rings;        /* The same rings. With no shift, the kernels can update them in place. */
    uint8_t *ring_memory;
    int16_t *posterior, *deferred; /* [n]; the second for flooding only. */
    uint8_t *messages;
} frame;

static frame lay_out(const ldpc_plan *plan, arena *memory)
{
    const tables *own = plan->tables;
    frame f = {0};
    arena_take(memory, 1, sizeof f);
    f.gathered = arena_take(memory, plan->max_degree, sizeof *f.gathered);
    f.rings = arena_take(memory, plan->max_degree, sizeof *f.rings);
    f.ring_memory = arena_take(memory, plan->max_degree, ldpc_ring_bytes(plan->kernels, LDPC_GROUP_CHECKS));
    f.messages = arena_take(memory, 1, own->n_message_bytes);
    f.posterior = arena_take(memory, plan->code->n, sizeof *f.posterior);
    if (plan->schedule == QCRX_SCHEDULE_FLOODING)
        f.deferred = arena_take(memory, plan->code->n, sizeof *f.deferred);
    return f;
}

static size_t message_bytes(const ldpc_plan *plan, const ldpc_check_group *group)
{
    return ldpc_message_bytes(plan->kernels, group->degree, group->n_checks);
}

static qcrx_status prepare(ldpc_plan *plan)
{
    tables *own = plan->tables = calloc(1, sizeof *own);
    if (!own)
        return FAIL_OUT_OF_MEMORY();
    TRY(ldpc_group_checks(&own->checks, plan));
    for (size_t g = 0; g < own->checks.n_groups; g++)
        own->n_message_bytes += message_bytes(plan, &own->checks.groups[g]);
    arena measured = {0};
    lay_out(plan, &measured);
    plan->workspace_bytes = measured.n_bytes;
    return ldpc_bit_order_init(&own->order, plan->code, 1);
}

static void release(ldpc_plan *plan)
{
    tables *own = plan->tables;
    if (!own)
        return;
    ldpc_check_groups_free(&own->checks);
    ldpc_bit_order_free(&own->order);
    free(own);
}

static void load(const ldpc_plan *plan, void *workspace, const int8_t *llr)
{
    const tables *own = plan->tables;
    frame *f = workspace;
    *f = lay_out(plan, &(arena){.memory = workspace});
    for (uint32_t e = 0; e < plan->max_degree; e++) {
        f->rings[e] = f->ring_memory + e * ldpc_ring_bytes(plan->kernels, LDPC_GROUP_CHECKS);
        f->gathered[e] = (ldpc_view){f->rings[e], 0};
    }
    memset(f->messages, 0, own->n_message_bytes);
    ldpc_load_columns(&own->order, plan->kernels, f->posterior, llr);
    if (f->deferred)
        memcpy(f->deferred, f->posterior, plan->code->n * sizeof *f->deferred);
}

static void gather(const frame *f, const ldpc_check_group *group)
{
    for (size_t e = 0; e < group->degree; e++) {
        const uint32_t *columns = group->columns + e * group->n_checks;
        int16_t *ring = f->rings[e];
#pragma GCC unroll 8
        for (size_t lane = 0; lane < group->n_checks; lane++)
            ring[lane] = f->posterior[columns[lane]];
    }
}

static void scatter(const frame *f, const ldpc_check_group *group)
{
    for (size_t e = 0; e < group->degree; e++) {
        const uint32_t *columns = group->columns + e * group->n_checks;
        const int16_t *ring = f->rings[e];
        if (f->deferred) {
            for (size_t lane = 0; lane < group->n_checks; lane++) {
                const int sum = f->deferred[columns[lane]] + ring[lane] - f->posterior[columns[lane]];
                f->deferred[columns[lane]] = (int16_t)MAX(INT16_MIN, MIN(sum, INT16_MAX));
            }
        } else {
#pragma GCC unroll 8
            for (size_t lane = 0; lane < group->n_checks; lane++)
                f->posterior[columns[lane]] = ring[lane];
        }
    }
}

static void iterate(const ldpc_plan *plan, void *workspace, ldpc_rule rule)
{
    const tables *own = plan->tables;
    const frame *f = workspace;
    uint8_t *messages = f->messages;
    for (size_t g = 0; g < own->checks.n_groups; g++) {
        const ldpc_check_group *group = &own->checks.groups[g];
        gather(f, group);
        plan->kernels->update[rule](&(ldpc_checks){group->n_checks, group->degree, f->gathered, f->rings,
                                                   messages, messages, group->correction});
        scatter(f, group);
        messages += message_bytes(plan, group);
    }
    if (f->deferred)
        memcpy(f->posterior, f->deferred, plan->code->n * sizeof *f->posterior);
}

static bool parity_holds(const ldpc_plan *plan, void *workspace)
{
    const tables *own = plan->tables;
    const frame *f = workspace;
    for (size_t g = 0; g < own->checks.n_groups; g++) {
        const ldpc_check_group *group = &own->checks.groups[g];
        gather(f, group);
        if (!plan->kernels->all_even(f->gathered, group->degree, group->n_checks))
            return false;
    }
    return true;
}

static void store(const ldpc_plan *plan, void *workspace, uint8_t *message, float *soft)
{
    const tables *own = plan->tables;
    const frame *f = workspace;
    ldpc_store_frame(&own->order, plan, f->posterior, message, soft);
}

const ldpc_engine ldpc_sparse_engine = {prepare, release, load, iterate, parity_holds, store};
