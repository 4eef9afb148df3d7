/* Which thread meets which bit, in a written-out kernel.
 *
 * The checks of a layer may be dealt to the threads from any starting point, and so may the bits of a block
 * column to the words. Both are chosen so that a thread often meets the same bit twice running, which then
 * stays in a register, and often meets the word of its own index, whose address needs no wrap. */
#pragma once

#include "ldpc_cuda/layers.h"

enum { NO_EDGE = -1 };

typedef struct {
    uint32_t column;
    uint32_t offset;        /* The thread of position i meets position (i + offset) mod z of the column. */
    int32_t handed_from;    /* The earlier edge whose register holds the posterior; else it is read. */
    bool handed_on;         /* A later edge takes it from the register; else it is written. */
    int32_t closes_ring_at; /* On a column's first edge, if one thread keeps the bit throughout: its last. */
} edge_route;

typedef struct {
    edge_route *edges;         /* As the layer list's. */
    uint32_t *column_rotation; /* The bit of position 0. */
    uint32_t n_accesses;       /* Reads and writes of posteriors in one iteration, */
    uint32_t n_wraps;          /* and the edges among them whose offset is not 0. */
    uint32_t n_rings;
} route_map;

/* Destroy the map even if this fails. */
qcrx_status route_map_create(route_map *map, const layer_list *list);
void route_map_destroy(route_map *map);
