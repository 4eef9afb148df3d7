#include "rx/dsp/demod/coarse_demapper.h"

#include "base/cpu.h"

#define LATTICE_REACH 1.8f /* Symbols further out take the outermost nodes. */

enum { SIDE = 32, N_NODES = SIDE * SIDE, LEAST_BITS = 6, LEAST_SYMBOLS = 4 * N_NODES };

bool coarse_demapping_pays(const constellation *table, size_t n_symbols)
{
    return table->n_bits >= LEAST_BITS && n_symbols >= LEAST_SYMBOLS;
}

LANE_INLINE int node_along(float coordinate)
{
    return (int)lane_min(lane_max((coordinate + LATTICE_REACH) * (SIDE / (2 * LATTICE_REACH)), 0), SIDE - 1);
}

static float coordinate_of(int node)
{
    return ((float)node + 0.5f) * (2 * LATTICE_REACH / SIDE) - LATTICE_REACH;
}

void demap_coarsely(int8_t *llr, const constellation *table, const noisy_symbols *symbols, float precision)
{
    float re[N_NODES], im[N_NODES], precisions[N_NODES];
    for (int node = 0; node < N_NODES; node++) {
        re[node] = coordinate_of(node % SIDE);
        im[node] = coordinate_of(node / SIDE);
        precisions[node] = precision;
    }
    int8_t of_node[CONSTELLATION_MAX_BITS * N_NODES];
    demap_exact(of_node, table, &(noisy_symbols){{re, im}, precisions, N_NODES});

    const size_t count = symbols->count, n_bits = table->n_bits;
    for (size_t i = 0; i < count; i++) {
        const size_t node = node_along(symbols->values.im[i]) * SIDE + node_along(symbols->values.re[i]);
        const int8_t mask = symbols->precision[i] > 0 ? -1 : 0;
        for (size_t bit = 0; bit < n_bits; bit++)
            llr[bit * count + i] = (int8_t)(of_node[bit * N_NODES + node] & mask);
    }
}
