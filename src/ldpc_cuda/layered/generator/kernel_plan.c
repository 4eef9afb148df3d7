#include "ldpc_cuda/layered/generator/kernel_plan.h"

#include <string.h>

#include "base/arith.h"

enum { STOP_SPACING_DIVISOR = 12 }; /* Stops are at least this part of the edges before them apart. */

static void place_columns(kernel_plan *plan, const route_map *routes)
{
    const layer_list *list = plan->list;
    const uint32_t n_columns = list->code->n_block_columns;
    bool is_leaf[MAX_GENERATED_COLUMNS] = {0};
    for (uint32_t i = 0; i < list->n_layers; i++)
        if (list->layers[i].has_leaf)
            is_leaf[list->layers[i].leaf.column] = true;

    plan->n_updated_columns = n_columns - list->n_leaves;
    uint32_t next_updated = 0, next_leaf = plan->n_updated_columns;
    for (uint32_t c = 0; c < n_columns; c++) {
        const uint32_t index = is_leaf[c] ? next_leaf++ : next_updated++;
        plan->columns[c] = (column_place){index * plan->shape.column_words, routes->column_rotation[c]};
    }
}

static void note_use(quad_plan *quads, uint32_t item, uint32_t per_quad, uint32_t layer_index)
{
    if (item % per_quad == 0)
        quads[item / per_quad].first_layer = layer_index;
    quads[item / per_quad].last_layer = layer_index;
}

/* Messages go before leaves, which are only read; and first those of the widest layers, which have no
 * registers to spare for fetching them. A kernel that may stop early prefers the layers that always run. */
static uint32_t claim_to_registers(const kernel_plan *plan, uint32_t quad)
{
    const layer *layers = plan->list->layers;
    if (quad >= plan->shape.n_message_quads)
        return 0;
    if (plan->demand.any_lifting)
        return MAX_QUADS - quad;
    return MAX(layers[plan->quads[quad].first_layer].degree, layers[plan->quads[quad].last_layer].degree);
}

static void give_out_registers(kernel_plan *plan, uint32_t n_quads)
{
    for (uint32_t given = 0; given < plan->shape.n_register_quads; given++) {
        uint32_t best = n_quads;
        for (uint32_t q = 0; q < n_quads; q++)
            if (plan->quads[q].home != QUAD_IN_REGISTERS &&
                (best == n_quads || claim_to_registers(plan, q) > claim_to_registers(plan, best)))
                best = q;
        plan->quads[best].home = QUAD_IN_REGISTERS;
    }
}

/* Moves `wanted` of a range's shared quads to global memory, evenly, so that the L2 cache is never rushed.
 * Returns how many it moved. */
static uint32_t spread_to_global(quad_plan *quads, uint32_t n_quads, uint32_t wanted)
{
    uint32_t n_shared = 0, seen = 0, moved = 0;
    for (uint32_t q = 0; q < n_quads; q++)
        n_shared += quads[q].home == QUAD_IN_SHARED;
    for (uint32_t q = 0; q < n_quads; q++)
        if (quads[q].home == QUAD_IN_SHARED && (moved + 1) * n_shared <= ++seen * wanted) {
            quads[q].home = QUAD_IN_GLOBAL;
            moved++;
        }
    return moved;
}

static void place_quads(kernel_plan *plan)
{
    const kernel_shape *shape = &plan->shape;
    const uint32_t n_quads = shape->n_message_quads + shape->n_leaf_quads;
    quad_plan *leaf_quads = plan->quads + shape->n_message_quads;
    for (uint32_t i = 0, edge = 0, leaf = 0; i < plan->list->n_layers; i++) {
        for (uint32_t e = 0; e < plan->list->layers[i].degree; e++)
            note_use(plan->quads, edge++, QUAD_WORDS, i);
        if (plan->list->layers[i].has_leaf)
            note_use(leaf_quads, leaf++, QUAD_LEAVES, i);
    }

    for (uint32_t q = 0; q < n_quads; q++)
        plan->quads[q].home = QUAD_IN_SHARED;
    give_out_registers(plan, n_quads);
    const uint32_t n_leaves_moved = spread_to_global(leaf_quads, shape->n_leaf_quads, shape->n_global_quads);
    spread_to_global(plan->quads, shape->n_message_quads, shape->n_global_quads - n_leaves_moved);

    uint32_t n_on_host[QUAD_IN_GLOBAL + 1] = {0};
    for (uint32_t q = 0; q < n_quads; q++)
        plan->quads[q].index = n_on_host[plan->quads[q].home]++;
}

/* Returns the registers that are left. */
static uint32_t close_rings(kernel_plan *plan, uint32_t n_registers)
{
    for (edge_route *first = plan->edges; first < plan->edges + plan->list->n_edges; first++) {
        if (first->closes_ring_at == NO_EDGE)
            continue;
        if (n_registers == 0) {
            first->closes_ring_at = NO_EDGE;
            continue;
        }
        n_registers--;
        first->handed_from = first->closes_ring_at;
        plan->edges[first->closes_ring_at].handed_on = true;
    }
    return n_registers;
}

uint32_t kernel_plan_find_steady(const kernel_plan *plan, uint32_t offset)
{
    uint32_t index = 0;
    while (index < plan->n_steady && plan->steady_offsets[index] != offset)
        index++;
    return index;
}

/* Gives a register to the offset that most edges still compute. */
static void steady_commonest_address(kernel_plan *plan)
{
    const uint32_t n_edges = plan->list->n_edges;
    uint32_t best_offset = 0, best_count = 0;
    for (uint32_t candidate = 0; candidate < n_edges; candidate++) {
        const uint32_t offset = plan->edges[candidate].offset;
        if (offset == 0 || kernel_plan_find_steady(plan, offset) < plan->n_steady)
            continue;
        uint32_t count = 0;
        for (uint32_t e = 0; e < n_edges; e++)
            count += plan->edges[e].offset == offset && plan->edges[e].handed_from == NO_EDGE;
        if (count > best_count) {
            best_offset = offset;
            best_count = count;
        }
    }
    if (best_count > 0)
        plan->steady_offsets[plan->n_steady++] = best_offset;
}

/* A stop keeps the compiler from overlapping the layers round it, so there is one only where it saves enough.
 * Up to it, the layers that a frame lacks have leaves of zero, and so change nothing. */
static uint64_t choose_stops(const layer_list *list)
{
    uint64_t stops = 1ULL << list->n_layers;
    for (uint32_t index = LDPC_NR_CORE_ROWS, latest = 0; index < list->n_layers; index++) {
        const uint32_t n_before = list->layers[index].edges - list->edges;
        if ((n_before - latest) * STOP_SPACING_DIVISOR >= latest) {
            stops |= 1ULL << index;
            latest = n_before;
        }
    }
    return stops;
}

void kernel_plan_complete(kernel_plan *plan, const route_map *routes)
{
    memcpy(plan->edges, routes->edges, plan->list->n_edges * sizeof *plan->edges);
    plan->stops = plan->demand.any_lifting ? choose_stops(plan->list) : 0;
    place_columns(plan, routes);
    place_quads(plan);
    const uint32_t n_registers = close_rings(plan, plan->shape.n_spare_registers);
    for (uint32_t i = 0; i < n_registers; i++)
        steady_commonest_address(plan);
    plan->n_unused_registers = n_registers - plan->n_steady;
}
