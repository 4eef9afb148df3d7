/* Discrete orthogonal (Gram) polynomials, for whatever changes slowly along a frame. */
#pragma once

#include <math.h>
#include <stddef.h>

/* Writes the polynomial of the next order over `earlier`, which is that of the order before `latest`. Each
 * has a mean square of 1 over the points. Before order 0, which is all ones, come zeros. `order` is the new
 * one's, and is less than n_points. */
static inline void next_polynomial(float *restrict earlier, const float *restrict latest, int order,
                                   int n_points)
{
    const float n = (float)n_points, k = (float)order, j = k - 1;
    const float scale = 2 / k * sqrtf((4 * k * k - 1) / (n * n - k * k));
    const float back = order > 1 ? j / 2 * sqrtf((n * n - j * j) / (4 * j * j - 1)) : 0;
    for (int i = 0; i < n_points; i++)
        earlier[i] = scale * (((float)i - (n - 1) / 2) * latest[i] - back * earlier[i]);
}
