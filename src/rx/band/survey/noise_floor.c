#include "rx/band/survey/noise_floor.h"

/* A shorter valley is partly filled by the edges on its two sides. */
static bool is_bare(const hump *h, int side)
{
    return h->sides[side].valley.n_bins > 1.5 * edge_bins(fmin(h->rolloff, 0.35), h->width);
}

/* Two levels that differ much are not one tilted floor: the higher holds some signal's skirt. */
static double between(double a, double b)
{
    return fmax(a, b) < 1.5 * fmin(a, b) ? (a + b) / 2 : fmin(a, b);
}

void measure_noise(hump_list *list)
{
    double floor = INFINITY;
    for (long i = 0; i < list->n_humps; i++) {
        hump *h = &list->humps[i];
        floor = is_bare(h, LOWER) ? h->sides[LOWER].valley.level : floor;
        h->noise = floor;
        floor = is_bare(h, UPPER) ? h->sides[UPPER].valley.level : floor;
    }
    floor = INFINITY;
    for (long i = list->n_humps - 1; i >= 0; i--) {
        hump *h = &list->humps[i];
        floor = is_bare(h, UPPER) ? h->sides[UPPER].valley.level : floor;
        const double valleys = between(h->sides[LOWER].valley.level, h->sides[UPPER].valley.level);
        h->noise = fmin(between(h->noise, floor), valleys);
        floor = is_bare(h, LOWER) ? h->sides[LOWER].valley.level : floor;
    }
}
