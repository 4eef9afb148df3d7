#include "rx/band/survey/hump_sieve.h"

#include "rx/band/survey/hump_shape.h"

enum {
    PLAIN_EVIDENCE = 200
}; /* More than a row of lobes shows, while its valleys are too faint to part it. */

static double sharpness_of(const hump *h)
{
    return fmax(h->sides[LOWER].edge.over_round, h->sides[UPPER].edge.over_round);
}

/* Under a tilt or an echo, a carrier still has one sharp edge and a fairly level top. */
static bool is_bent_carrier(const hump *h)
{
    const bool is_plain =
        sharpness_of(h) > PLAIN_EVIDENCE && ratio_of(h) > 1.9; /* More than a floor ripples. */
    return sharpness_of(h) > SURE_EVIDENCE && is_balanced(h) &&
           ripple_of(h) < (is_plain ? 3.5 : 1.5) * LEVEL_RIPPLE;
}

/* Ripple on the floor is a row of like humps, a few of them square by chance. So a row is judged as one. */
static bool is_ripple(const hump_list *list, long index)
{
    const long reach = 4;
    const hump *h = &list->humps[index];
    double evidence = 0, needed = 2;
    for (long i = MAX(index - reach, 0); i < MIN(index + reach + 1, list->n_humps); i++) {
        const hump *other = &list->humps[i];
        const double widths = other->width / h->width, heights = (ratio_of(other) - 1) / (ratio_of(h) - 1);
        if (fmax(widths, 1 / widths) < 1.5 && fmax(heights, 1 / heights) < 2 &&
            fabs(other->centre - h->centre) < 2.5 * (double)reach * h->width) {
            evidence += other->sides[LOWER].edge.over_wave + other->sides[UPPER].edge.over_wave;
            needed += 3;
        }
    }
    return evidence < needed;
}

/* The side lobes of unshaped pulses fall with the square of the distance. A carrier's are far lower. */
static bool is_side_lobe(const hump_list *list, const hump *h, long n_bins)
{
    for (const hump *main = list->humps; main < list->humps + list->n_humps; main++) {
        const double widths = fabs(places_apart(n_bins, main->centre, h->centre)) / main->width;
        /* A narrow main lobe may look square by chance, but its side lobes are still half as wide. */
        const bool is_half = h->shape == HUMP_ROUND && fabs(h->width / main->width - 0.55) < 0.25;
        const bool is_unshaped = (main->shape == HUMP_ROUND && !is_bent_carrier(main)) ||
                                 (is_half && sharpness_of(main) < PLAIN_EVIDENCE);
        const bool may_be_lobe = is_unshaped || (h->shape == HUMP_ROUND && h->width < main->width / 2);
        const double share = (is_unshaped ? 0.5 : 0.01) / (widths * widths);
        if (may_be_lobe && h->top - h->base < fmin(share, 0.2) * (main->top - main->base))
            return true;
    }
    return false;
}

/* What a receiver's filter makes of noise: a passband too wide or too round for a carrier, or a tilt, which
 * jumps back at the band's edge. */
static bool is_of_the_receiver(const hump *h, long n_bins)
{
    const edge_fit *lower = &h->sides[LOWER].edge, *upper = &h->sides[UPPER].edge;
    const bool is_faint = ratio_of(h) < LEAST_SQUARE_RATIO;
    if (is_like_passband(n_bins, h->centre, h->width) &&
        (h->width > 0.96 * (double)n_bins || is_faint || sharpness_of(h) < 0))
        return true;
    const double from_edge = fabs(fabs(places_apart(n_bins, 0, h->centre)) - h->width / 2);
    const bool is_slope = ratio_of(h) < LEAST_ROUND_RATIO &&
                          fmin(lower->height, upper->height) < 0.8 * fmax(lower->height, upper->height);
    return from_edge < 0.02 * h->width ? h->shape == HUMP_ROUND || is_faint || is_slope
                                       : is_slope && h->width > 0.55 * (double)n_bins;
}

/* A weak carrier packed against a strong one has so little flank that chance may make it look round. */
static bool is_hemmed_in(const hump_list *list, long index, long n_bins)
{
    const hump *h = &list->humps[index];
    if (ratio_of(h) < LEAST_SQUARE_RATIO || ratio_of(h) > LEAST_ROUND_RATIO || ripple_of(h) > LEVEL_RIPPLE ||
        !is_balanced(h) || h->sides[LOWER].edge.over_round + h->sides[UPPER].edge.over_round < -SURE_EVIDENCE)
        return false;
    for (int side = 0; side < N_SIDES; side++) {
        const hump *next = hump_at(list, index + direction_of(side));
        const double packed = (h->width + next->width) * (1 + next->rolloff) / 2;
        if (next->shape == HUMP_CARRIER && next->top > 2 * h->top && next->top < 100 * h->top &&
            fabs(fabs(places_apart(n_bins, h->centre, next->centre)) - packed) <
                0.5 * h->width + 0.03 * next->width)
            return true;
    }
    return false;
}

static bool is_signal(const hump_list *list, long index, long n_bins)
{
    const hump *h = &list->humps[index];
    if (is_of_the_receiver(h, n_bins))
        return false;
    if (is_hemmed_in(list, index, n_bins))
        return true;
    if (h->shape == HUMP_ROUND)
        return ratio_of(h) > (is_bent_carrier(h) ? LEAST_SQUARE_RATIO : LEAST_ROUND_RATIO) &&
               (sharpness_of(h) > PLAIN_EVIDENCE || !is_side_lobe(list, h, n_bins));
    if (h->shape == HUMP_SQUARE && ratio_of(h) < LEAST_SQUARE_RATIO)
        return false;
    return evidence_of(h) > STRONG_EVIDENCE || (!is_ripple(list, index) && !is_side_lobe(list, h, n_bins));
}

void keep_signals(hump_list *list, long n_bins)
{
    long *kept = list->indices, n_kept = 0;
    for (long i = 0; i < list->n_humps; i++)
        if (is_signal(list, i, n_bins))
            kept[n_kept++] = i;
    for (long i = 0; i < n_kept; i++)
        list->humps[i] = list->humps[kept[i]];
    list->n_humps = n_kept;
}
