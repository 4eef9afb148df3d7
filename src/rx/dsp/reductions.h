/* Sums and maxima of arrays, for a whole team to call. */
#pragma once

#include "rx/dsp/lane_math.h"

#ifdef TEAM_IS_ALONE

/* Leaves the sums of each `group` neighbours, a power of two that divides `count`, at the start. */
LANE_INLINE void sum_neighbours(float *values, size_t count, size_t group)
{
    for (; group > 1; group /= 2) {
        count /= 2;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            values[i] = values[2 * i] + values[2 * i + 1];
    }
}

/* Reductions of a multiple of 16 values, in an order that keeps the lanes apart until the end. */
LANE_INLINE float lanes_total(const float *values, int count)
{
    float lanes[16] = {0};
    for (int first = 0; first < count; first += 16)
#pragma omp simd
        for (int i = 0; i < 16; i++)
            lanes[i] += values[first + i];
    float four[4];
#pragma omp simd
    for (int i = 0; i < 4; i++)
        four[i] = (lanes[i] + lanes[4 + i]) + (lanes[8 + i] + lanes[12 + i]);
    return (four[0] + four[1]) + (four[2] + four[3]);
}

LANE_INLINE float lanes_greatest(const float *values, int count)
{
    float lanes[16];
    memcpy(lanes, values, sizeof lanes);
    for (int first = 16; first < count; first += 16)
#pragma omp simd
        for (int i = 0; i < 16; i++)
            lanes[i] = lane_max(lanes[i], values[first + i]);
    float four[4];
#pragma omp simd
    for (int i = 0; i < 4; i++)
        four[i] = lane_max(lane_max(lanes[i], lanes[4 + i]), lane_max(lanes[8 + i], lanes[12 + i]));
    return lane_max(lane_max(four[0], four[1]), lane_max(four[2], four[3]));
}

#else

/* A round's sums are written only once all of its values have been read. */
LANE_INLINE void sum_neighbours(float *values, size_t count, size_t group)
{
    const int n_sums = (int)(count / group);
    for (int first = 0; first < n_sums; first += team_size()) {
        const int n_here = n_sums - first < team_size() ? n_sums - first : team_size();
        float sum = 0;
        TEAM_FOR (i, n_here)
            for (size_t j = 0; j < group; j++)
                sum += values[(size_t)(first + i) * group + j];
        TEAM_FOR (i, n_here)
            values[first + i] = sum;
    }
}

LANE_INLINE float lanes_total(const float *values, int count)
{
    float total = 0;
    for (int i = team_rank(); i < count; i += team_size())
        total += values[i];
    return team_sum(total);
}

LANE_INLINE float lanes_greatest(const float *values, int count)
{
    float greatest = -INFINITY;
    for (int i = team_rank(); i < count; i += team_size())
        greatest = lane_max(greatest, values[i]);
    return team_max(greatest);
}

#endif
