/* Soft decisions on a demodulated frame, for a constellation whose points arrive away from where they were
 * sent. */
#pragma once

#include "rx/dsp/demod/demapper.h"

enum { DECISION_TILE = DEMAPPER_TILE_SYMBOLS };

/* By label and symbol. A symbol's chances add up to 1, or to 0 if it is erased or near no point. */
typedef float point_chances[CONSTELLATION_MAX_POINTS][DECISION_TILE];

LANE_INLINE void weigh_points(point_chances chances, const constellation *arrived, split_complex symbols,
                              const float *precision)
{
    const float least_log2 = -60, stray = 1e-12f;
    float share[DECISION_TILE] = {0};
    for (size_t label = 0; label < constellation_size(arrived); label++) {
        const lane_complex point = lane_get(arrived->points, label);
#pragma omp simd
        for (int i = 0; i < DECISION_TILE; i++) {
            const float distance = lane_power(lane_minus(split_get(symbols, i), point));
            share[i] += chances[label][i] =
                lane_exp2(lane_max(-LOG2_E * distance * precision[i], least_log2));
        }
    }
    for (int i = 0; i < DECISION_TILE; i++)
        share[i] = precision[i] > 0 ? 1 / (share[i] + stray) : 0;
    for (size_t label = 0; label < constellation_size(arrived); label++)
        for (int i = 0; i < DECISION_TILE; i++)
            chances[label][i] *= share[i];
}

/* Each symbol's mean, were its points those of `table`. */
LANE_INLINE void expect_points(split_complex mean, point_chances chances, const constellation *table)
{
    float re[DECISION_TILE] = {0}, im[DECISION_TILE] = {0};
    for (size_t label = 0; label < constellation_size(table); label++) {
        const lane_complex point = lane_get(table->points, label);
        for (int i = 0; i < DECISION_TILE; i++) {
            re[i] += chances[label][i] * point.re;
            im[i] += chances[label][i] * point.im;
        }
    }
    memcpy(mean.re, re, sizeof re);
    memcpy(mean.im, im, sizeof im);
}
