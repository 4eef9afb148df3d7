#include "ldpc_cuda/kernel_shape.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "ldpc_cuda/step_builder.h"

enum {
    MAX_BLOCK_THREADS = 1024,
    MAX_REGISTERS = 255,
    REGISTER_GRANULE = 8,
    SCHEDULERS_PER_SM = 4,
    SHARED_BYTES_PER_LAUNCH = 1024, /* What the system takes for each block. */
    LOOP_REGISTERS = 14,            /* Besides those of a layer: a posterior and an address for each edge. */
    MAX_WRITTEN_OUT_DEGREE = 40,
};

/* The model, in cycles of one SM. Fitted on an H100. */
static const double l2_bytes_per_cycle = 24;
static const double stall_cycles_per_layer = 90;

bool kernel_can_be_written_out(const layer_list *list)
{
    const qcrx_code *code = list->code;
    const posterior_layout by_table = step_layout(code);
    const bool table_splits_layers = layout_lanes(&by_table) > MAX_TABLE_THREADS;
    return code->z > 1 && list->n_edges <= MAX_WRITTEN_OUT_EDGES &&
           code->n_block_columns <= MAX_WRITTEN_OUT_COLUMNS && list->max_degree <= MAX_WRITTEN_OUT_DEGREE &&
           !step_messages_are_narrow(code) && !(list->has_repeats && table_splits_layers);
}

static uint32_t warps_of(const kernel_shape *shape)
{
    return divide_up(shape->n_threads, WARP_LANES);
}

static uint32_t registers_per_thread(const kernel_shape *shape, const gpu_card *card)
{
    const uint32_t warps_per_scheduler = divide_up(shape->blocks_per_sm * warps_of(shape), SCHEDULERS_PER_SM);
    const uint32_t share = card->registers_per_sm / SCHEDULERS_PER_SM / warps_per_scheduler / WARP_LANES;
    return MIN(share / REGISTER_GRANULE * REGISTER_GRANULE, MAX_REGISTERS);
}

/* Deals out the quads. The leaves' columns are needed only for loading, so shared quads lie over them. */
static bool place_quads(kernel_shape *shape, const layer_list *list, const engine_setup *setup)
{
    const gpu_card *card = &setup->card;
    const size_t column_bytes = shape->column_words * sizeof(uint32_t),
                 n_columns = list->code->n_block_columns;
    const size_t budget = MIN(setup->max_shared_bytes,
                              card->shared_bytes_per_sm / shape->blocks_per_sm - SHARED_BYTES_PER_LAUNCH);
    const uint32_t working = LOOP_REGISTERS + 2 * list->max_degree,
                   n_registers = registers_per_thread(shape, card);
    if (n_columns * column_bytes + SHARED_BYTES_RESERVED > budget ||
        n_columns * shape->column_words > MAX_SHORT_SLOT_WORDS || n_registers < working)
        return false;

    shape->n_message_quads = divide_up(list->n_edges, QUAD_WORDS);
    shape->n_leaf_quads = divide_up(list->n_leaves, QUAD_WORDS);
    const uint32_t n_quads = shape->n_message_quads + shape->n_leaf_quads,
                   n_updated = n_columns - list->n_leaves;
    shape->n_register_quads = MIN((n_registers - working) / QUAD_WORDS, n_quads);
    shape->n_spare_registers = n_registers - working - shape->n_register_quads * QUAD_WORDS;
    const uint32_t room = ((budget - SHARED_BYTES_RESERVED) / column_bytes - n_updated) / QUAD_WORDS;
    shape->n_shared_quads = MIN(n_quads - shape->n_register_quads, room);
    shape->n_global_quads = n_quads - shape->n_register_quads - shape->n_shared_quads;
    shape->shared_bytes = MAX(n_columns, n_updated + shape->n_shared_quads * QUAD_WORDS) * column_bytes;
    return true;
}

/* Cycles for one iteration of some blocks on one SM. An SM issues four instructions a cycle, and moves one
 * warp's word to or from memory. */
static double predict_cycles(const kernel_shape *shape, uint32_t n_blocks, const layer_list *list,
                             const route_map *routes)
{
    const uint32_t n_warps = n_blocks * warps_of(shape);
    const uint32_t n_spilled = shape->n_shared_quads + shape->n_global_quads;
    const uint32_t n_accesses = routes->n_accesses - 2 * MIN(routes->n_rings, shape->n_spare_registers);
    const double n_moved = 2.0 * n_spilled - MIN(n_spilled, shape->n_leaf_quads);
    const double n_moved_globally =
        2.0 * shape->n_global_quads - MIN(shape->n_global_quads, shape->n_leaf_quads);

    const double n_instructions = 5.0 * list->n_edges - 4.0 * list->n_layers + n_accesses + n_moved +
                                  (shape->layout.folded ? 7.0 : 2.0) * routes->n_wraps;
    /* Unless a column is whole warps long, the warp at its wrap meets a bank twice. */
    const double n_bank_conflicts = layout_lanes(&shape->layout) % WARP_LANES ? 2.0 * routes->n_wraps : 0;
    const double issue = divide_up(n_warps, SCHEDULERS_PER_SM) * n_instructions;
    const double memory = n_warps * (n_accesses + QUAD_WORDS * n_moved) + n_blocks * n_bank_conflicts;
    const double l2 = n_warps * n_moved_globally * WARP_LANES * QUAD_BYTES / l2_bytes_per_cycle;
    /* The limits overlap only in part, and another block works while one waits at a barrier. */
    const double busy = cbrt(pow(issue, 3) + pow(memory, 3) + pow(l2, 3));
    return busy + stall_cycles_per_layer * routes->n_phases / sqrt(n_blocks);
}

bool kernel_shape_choose(kernel_shape *shape, const layer_list *list, const route_map *routes,
                         const engine_setup *setup, kernel_goal goal)
{
    const gpu_card *card = &setup->card;
    double best_cost = INFINITY;
    for (uint32_t n_pairs = list->code->z % 2; n_pairs <= MAX_PAIRS; n_pairs++) {
        kernel_shape trial = {
            .layout = {.code = list->code, .n_pairs = MAX(n_pairs, 1), .folded = n_pairs == 0}};
        trial.n_threads = layout_lanes(&trial.layout);
        trial.column_words = round_up(trial.n_threads, QUAD_WORDS);
        if (trial.n_threads > MAX_BLOCK_THREADS)
            break;
        const uint32_t max_blocks =
            goal == FOR_LATENCY
                ? 1
                : MIN(card->blocks_per_sm, card->threads_per_sm / WARP_LANES / warps_of(&trial));
        for (trial.blocks_per_sm = 1; trial.blocks_per_sm <= max_blocks && place_quads(&trial, list, setup);
             trial.blocks_per_sm++) {
            const uint32_t n_frames =
                goal == FOR_LATENCY ? 1 : trial.blocks_per_sm * layout_frames(&trial.layout);
            const double cost = predict_cycles(&trial, trial.blocks_per_sm, list, routes) / n_frames;
            if (cost < best_cost) {
                best_cost = cost;
                *shape = trial;
                shape->lone_cycles = predict_cycles(&trial, 1, list, routes);
            }
        }
    }
    return isfinite(best_cost);
}
