#include "rx/band/survey/hump_shape.h"

/* Whether level floor lies on both its sides. */
static bool is_alone(const hump *h)
{
    const hump_side *lower = &h->sides[LOWER], *upper = &h->sides[UPPER];
    return fmin(lower->edge.place - lower->flank_end, upper->flank_end - upper->edge.place) > 0.7 * h->width;
}

/* A valley between carriers goes as deep as the bins resolve it. An echo's is shallower. */
bool is_balanced(const hump *h)
{
    const hump_side *shallow = &h->sides[h->sides[UPPER].valley.level > h->sides[LOWER].valley.level];
    const double deepest = fminf(h->sides[LOWER].valley.level, h->sides[UPPER].valley.level);
    const bool is_resolved = shallow->valley.n_bins > 6 || h->width > 150;
    const bool is_suspect = shallow->ends_in_rise || ratio_of(h) < LEAST_SQUARE_RATIO;
    const double least_share = is_resolved && is_suspect ? 0.57 : 0.27;
    return h->top - shallow->valley.level > least_share * (h->top - deepest);
}

static hump_shape shape_of(const hump *h)
{
    const edge_fit *lower = &h->sides[LOWER].edge, *upper = &h->sides[UPPER].edge;
    const double squareness = lower->over_round + upper->over_round;
    const bool is_flat = ripple_of(h) < (ratio_of(h) > LEAST_ROUND_RATIO ? 3 : 1) * LEVEL_RIPPLE;
    if (fmin(lower->over_round, upper->over_round) < -4 || squareness < -2 || !is_flat || !is_balanced(h))
        return HUMP_ROUND;
    const bool is_faint = ratio_of(h) < LEAST_SQUARE_RATIO;
    const bool is_sure = evidence_of(h) > (is_faint && !is_alone(h) ? STRONG_EVIDENCE : SURE_EVIDENCE);
    return is_sure && (!is_faint || squareness > 8) ? HUMP_CARRIER : HUMP_SQUARE;
}

/* A notch's run takes in some of both its edges, so the fit may know its bottom better. */
static double foot_of(const hump *h, const hump_side *side)
{
    const double level = side->valley.level;
    return side->valley.n_bins < h->width / 2 ? fmax(fmin(h->top - side->edge.height, level), 0.88 * level)
                                              : level;
}

/* The last run of a flank may take in the foot of a much stronger neighbour. */
static void trim_flank(const band_spectrum *spectrum, const hump *h, int direction, hump_side *side)
{
    const double stride = direction * ceil(h->width / 30), half = (h->top + side->valley.level) / 2;
    while (side->ends_in_rise && direction * (side->flank_end - 3 * stride - h->centre) > h->width / 2 &&
           spectrum_level(spectrum, side->flank_end - stride, side->flank_end) > half)
        side->flank_end -= stride;
}

bool fit_hump(const band_spectrum *spectrum, hump *h)
{
    for (int i = 0; i < N_SIDES; i++) {
        hump_side *side = &h->sides[i];
        trim_flank(spectrum, h, direction_of(i), side);
        side->edge =
            fit_edge(spectrum, h->centre + direction_of(i) * h->width / 2, h->width, side->flank_end);
        if (!edge_is_real(side, h->width))
            return false;
    }
    const edge_fit *lower = &h->sides[LOWER].edge, *upper = &h->sides[UPPER].edge;
    h->base = fmax(foot_of(h, &h->sides[LOWER]), foot_of(h, &h->sides[UPPER]));
    h->shape = shape_of(h);
    h->rolloff = 1;
    if (h->shape != HUMP_ROUND) {
        h->centre = (lower->place + upper->place) / 2;
        h->width = upper->place - lower->place;
        h->rolloff = (lower->rolloff + upper->rolloff) / 2;
        h->top = spectrum_level(spectrum, h->centre - h->width / 3, h->centre + h->width / 3);
    }
    return h->width >= LEAST_WIDTH;
}
