#include "ldpc_cuda/routes.h"

#include <stdlib.h>

#include "base/error.h"

enum { MAX_HANDOVER_LAYERS = 4 }; /* Longer would tie up a register for little gain. */

typedef struct {
    int32_t first_edge, latest_edge;
    uint32_t latest_layer, n_edges;
    uint32_t n_handovers;
} column_history;

/* Edges of a layer with repeats, or with a gap, take the plain way through shared memory. */
static bool may_hand_over(const layer *owner)
{
    return owner->n_repeats == 0 && !owner->gapped;
}

static bool is_recent(const layer_list *list, const column_history *column, uint32_t index)
{
    return column->latest_edge != NO_EDGE && may_hand_over(&list->layers[index]) &&
           may_hand_over(&list->layers[column->latest_layer]) &&
           index - column->latest_layer <= MAX_HANDOVER_LAYERS;
}

/* The rotation that brings the layer the most bits in registers: first those of degree 2, which may then
 * never leave them, and then those used most lately. */
static uint32_t best_layer_rotation(const route_map *map, const layer_list *list,
                                    const column_history *columns, uint32_t index)
{
    const layer *own = &list->layers[index];
    const uint32_t z = list->code->z;
    uint32_t best = 0, best_score = 0;
    for (uint32_t candidate = 0; candidate < own->degree; candidate++) {
        const column_history *leader = &columns[own->edges[candidate].column];
        if (!is_recent(list, leader, index))
            continue;
        const uint32_t rotation =
            (map->edges[leader->latest_edge].offset + z - own->edges[candidate].shift) % z;
        uint32_t score = 0;
        for (uint32_t e = 0; e < own->degree; e++) {
            const column_history *column = &columns[own->edges[e].column];
            if (is_recent(list, column, index) &&
                (own->edges[e].shift + rotation) % z == map->edges[column->latest_edge].offset)
                score +=
                    (column->n_edges == 2 ? 4 : 3) * MAX_HANDOVER_LAYERS - (index - column->latest_layer);
        }
        if (score > best_score) {
            best = rotation;
            best_score = score;
        }
    }
    return best;
}

static void rotate_layers(route_map *map, const layer_list *list, column_history *columns)
{
    int32_t edge = 0;
    for (uint32_t index = 0; index < list->n_layers; index++) {
        const layer *own = &list->layers[index];
        const uint32_t rotation = best_layer_rotation(map, list, columns, index);
        for (uint32_t e = 0; e < own->degree; e++, edge++) {
            column_history *column = &columns[own->edges[e].column];
            edge_route *route = &map->edges[edge];
            *route = (edge_route){own->edges[e].column, (own->edges[e].shift + rotation) % list->code->z,
                                  NO_EDGE, false, NO_EDGE};
            if (is_recent(list, column, index) && map->edges[column->latest_edge].offset == route->offset) {
                route->handed_from = column->latest_edge;
                map->edges[column->latest_edge].handed_on = true;
                column->n_handovers++;
            }
            if (column->first_edge == NO_EDGE)
                column->first_edge = edge;
            column->latest_edge = edge;
            column->latest_layer = index;
        }
        if (own->has_leaf)
            map->column_rotation[own->leaf.column] = (own->leaf.shift + rotation) % list->code->z;
    }
}

static bool meets_memory(const edge_route *route)
{
    return route->handed_from == NO_EDGE || !route->handed_on;
}

/* Turns a column so that most of its offsets are 0, or else ones whose address other columns need anyway.
 * `offsets` is scratch for the column's edges. */
static void rotate_column(route_map *map, const layer_list *list, uint32_t column, bool *offset_in_use,
                          uint32_t *offsets)
{
    const uint32_t z = list->code->z;
    uint32_t n_offsets = 0;
    for (uint32_t e = 0; e < list->n_edges; e++)
        if (map->edges[e].column == column && meets_memory(&map->edges[e]))
            offsets[n_offsets++] = map->edges[e].offset;

    uint32_t best = 0, best_score = 0;
    for (uint32_t rotation = 0; rotation < z; rotation++) {
        uint32_t score = 0;
        for (uint32_t i = 0; i < n_offsets; i++)
            score += offsets[i] == rotation ? 2 : offset_in_use[(offsets[i] + z - rotation) % z];
        if (score > best_score) {
            best = rotation;
            best_score = score;
        }
    }
    map->column_rotation[column] = best;
    for (edge_route *route = map->edges; route < map->edges + list->n_edges; route++)
        if (route->column == column) {
            route->offset = (route->offset + z - best) % z;
            offset_in_use[route->offset] = true;
        }
}

static void find_routes(route_map *map, const layer_list *list, column_history *columns, bool *offset_in_use)
{
    const uint32_t n_columns = list->code->n_block_columns;
    for (uint32_t c = 0; c < n_columns; c++)
        columns[c] = (column_history){.first_edge = NO_EDGE, .latest_edge = NO_EDGE};
    for (uint32_t e = 0; e < list->n_edges; e++)
        columns[list->edges[e].column].n_edges++;
    rotate_layers(map, list, columns);

    uint32_t offsets[LDPC_MAX_DEGREE];
    for (uint32_t c = 0; c < n_columns; c++) {
        if (columns[c].n_edges > 0)
            rotate_column(map, list, c, offset_in_use, offsets);
        if (columns[c].n_edges > 1 && columns[c].n_handovers == columns[c].n_edges - 1) {
            map->edges[columns[c].first_edge].closes_ring_at = columns[c].latest_edge;
            map->n_rings++;
        }
    }
    for (const edge_route *route = map->edges; route < map->edges + list->n_edges; route++) {
        map->n_accesses += (route->handed_from == NO_EDGE) + !route->handed_on;
        map->n_wraps += meets_memory(route) && route->offset != 0;
    }
}

qcrx_status route_map_create(route_map *map, const layer_list *list)
{
    const qcrx_code *code = list->code;
    *map = (route_map){
        .edges = calloc(list->n_edges, sizeof(edge_route)),
        .column_rotation = calloc(code->n_block_columns, sizeof(uint32_t)),
    };
    column_history *columns = calloc(code->n_block_columns, sizeof *columns);
    bool *offset_in_use = calloc(code->z, sizeof *offset_in_use);
    const bool allocated = map->edges && map->column_rotation && columns && offset_in_use;
    if (allocated)
        find_routes(map, list, columns, offset_in_use);
    free(columns);
    free(offset_in_use);
    return allocated ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

void route_map_destroy(route_map *map)
{
    free(map->edges);
    free(map->column_rotation);
}
