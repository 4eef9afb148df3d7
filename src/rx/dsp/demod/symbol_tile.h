/* A tile of symbols, one a lane, ready to weigh points against. */
#pragma once

#include "qcrx/decoder.h"
#include "rx/dsp/demod/demapper.h"

enum { TILE_LANES = TEAM_LANES(DEMAPPER_TILE_SYMBOLS) };

typedef float tile_row[TILE_LANES];

typedef struct {
    tile_row re, im;
    tile_row best, scale; /* The likeliest point's fit, and what turns a fit into a log2 likelihood. */
} symbol_tile;

LANE_INLINE void load_lane(symbol_tile *tile, int i, const noisy_symbols *symbols, size_t place)
{
    tile->re[i] = symbols->values.re[place];
    tile->im[i] = symbols->values.im[place];
    tile->scale[i] = 2 * LOG2_E * symbols->precision[place];
}

/* Minus half the squared distance, but for a constant. */
LANE_INLINE float fit_of(const symbol_tile *tile, int i, lane_complex point)
{
    return tile->re[i] * point.re - lane_power(point) / 2 + tile->im[i] * point.im;
}

/* Once its lanes are loaded. */
LANE_INLINE void find_best_fits(symbol_tile *tile, const complex_float *points, size_t n_points)
{
    for (int i = 0; i < TILE_LANES; i++)
        tile->best[i] = -INFINITY;
    for (size_t index = 0; index < n_points; index++) {
        const lane_complex point = lane_get(points, index);
        for (int i = 0; i < TILE_LANES; i++)
            tile->best[i] = lane_max(tile->best[i], fit_of(tile, i, point));
    }
}

LANE_INLINE void load_tile(symbol_tile *tile, const constellation *table, const noisy_symbols *symbols,
                           size_t first)
{
#pragma omp simd
    for (int i = 0; i < TILE_LANES; i++)
        load_lane(tile, i, symbols, first + i);
    find_best_fits(tile, table->points, constellation_size(table));
}

/* A point's likelihood, over that of the likeliest. */
LANE_INLINE float weight_of(const symbol_tile *tile, int i, lane_complex point)
{
    const float least_log2 =
        -40; /* Far enough below the largest LLR to change none, and far from underflow. */
    const float log2_weight = lane_max((fit_of(tile, i, point) - tile->best[i]) * tile->scale[i], least_log2);
#ifdef __CUDACC__
    return exp2f(log2_weight); /* The card has an instruction for it. */
#else
    return lane_exp2(log2_weight);
#endif
}

/* From the weights of the labels in which a bit is 0, and 1. */
LANE_INLINE int8_t llr_of_weights(float zero, float one)
{
    return to_steps(QCRX_LLR_STEPS_PER_UNIT * LN_2 * lane_log2(zero / one));
}
