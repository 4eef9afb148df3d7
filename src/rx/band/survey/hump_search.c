#include "rx/band/survey/hump_search.h"

#include "rx/band/survey/survey.h"

static const double LEAST_WIDTH = SURVEY_LEAST_BINS - 1; /* As measured. */

/* Tops over bases. The less a hump stands out, the more its shape must say for it. */
static const double LEAST_RATIO = 1.06, LEAST_SQUARE_RATIO = 1.4, LEAST_ROUND_RATIO = 3;

/* In chi-squared, at each edge. The second is for a hump that has a likelier cause than a carrier. */
static const double SURE_EVIDENCE = 12, STRONG_EVIDENCE = 30;

static double ratio_of(const hump *h)
{
    return h->top / h->base;
}

/* For a carrier and against ripple, at the edge that says less. */
static double evidence_of(const hump *h)
{
    return fmin(h->sides[LOWER].edge.over_wave, h->sides[UPPER].edge.over_wave);
}

/* Whether level floor lies on both its sides. */
static bool is_alone(const hump *h)
{
    const hump_side *lower = &h->sides[LOWER], *upper = &h->sides[UPPER];
    return fmin(lower->edge.place - lower->flank_end, upper->flank_end - upper->edge.place) > 0.7 * h->width;
}

/* Whether its edges are of like heights. A valley between carriers goes as deep as the bins resolve it. */
static bool is_balanced(const hump *h)
{
    const hump_side *shallow = &h->sides[h->sides[UPPER].valley.level > h->sides[LOWER].valley.level];
    const double deepest = fmin(h->sides[LOWER].valley.level, h->sides[UPPER].valley.level);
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

/* Whether these runs, of which `lowest` is the least level, are the upper part of a hump: its sides have
 * fallen to half its height, and nothing within falls nearly as far as they go on to. If so, `h` gets its
 * extent. */
static bool outline(const staircase *stairs, long first, long last, double lowest, hump *h)
{
    const level_run before = run_at(stairs, first - 1), after = run_at(stairs, last + 1);
    const double start = end_of_run(before, 1), width = after.start - start;
    if (width < LEAST_WIDTH - 1)
        return false;
    h->top = spectrum_level(stairs->spectrum, start, after.start);
    h->sides[LOWER] = walk_flank(stairs, first, -1, h->top, width);
    h->sides[UPPER] = walk_flank(stairs, last, 1, h->top, width);
    h->base = fmaxf(h->sides[LOWER].valley.level, h->sides[UPPER].valley.level);
    const double base = h->base, height = h->top - base, half = base + height / 2;
    if (h->top < LEAST_RATIO * base || fmaxf(before.level, after.level) > half ||
        lowest < base + 0.15 * height)
        return false;
    while (run_at(stairs, first).level < half)
        first++;
    while (run_at(stairs, last).level < half)
        last--;
    const double low = run_at(stairs, first).start, high = end_of_run(run_at(stairs, last), 1);
    h->centre = (low + high) / 2;
    h->width = high - low;
    h->top = spectrum_level(stairs->spectrum, low, high);
    return h->width >= LEAST_WIDTH - 1;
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

/* Returns whether the hump is more than chance. A round one keeps its outline. */
static bool fit(const band_spectrum *spectrum, hump *h)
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

/* The humps that were found on top of another, which are the last of the list. */
typedef struct {
    long count;
    double width, power, greatest_ratio;
    double evidence;      /* That they are carriers, and not the other's ripple: of all together, */
    double best_evidence; /* and of the surest. */
} riders;

static riders riders_on(const hump_list *list, const hump *h)
{
    const double greatest_crest = 2.5; /* An echo no more than doubles the mean level. */
    riders on = {0};
    for (; on.count < list->n_humps; on.count++) {
        const hump *rider = &list->humps[list->n_humps - 1 - on.count];
        if (rider->sides[LOWER].run < h->sides[LOWER].run)
            break;
        on.width += rider->width;
        on.power += rider->width * (rider->top - rider->base);
        on.greatest_ratio = fmax(on.greatest_ratio, ratio_of(rider));
        on.evidence += rider->shape == HUMP_ROUND ? fmin(evidence_of(rider), 0) : evidence_of(rider);
        if (rider->shape == HUMP_CARRIER && (ripple_of(rider) < LEVEL_RIPPLE || rider->width < h->width / 2))
            on.best_evidence = fmax(on.best_evidence, evidence_of(rider));
        if (rider->top > greatest_crest * h->top && rider->width > 2 * LEAST_WIDTH)
            on.best_evidence = INFINITY;
    }
    return on;
}

static bool are_signals(const riders *on, double least_evidence)
{
    return on->best_evidence > least_evidence || (on->count > 1 && on->evidence > least_evidence);
}

/* What its riders need, to show that a hump is not one carrier under an echo. */
static double evidence_against(const hump *h, double lowest, long n_bins)
{
    if (lowest < h->base + 0.4 * (h->top - h->base)) /* Few echoes cut so deep. */
        return 0;
    if (is_like_passband(n_bins, h->centre, h->width))
        return SURE_EVIDENCE;
    return (ratio_of(h) > LEAST_ROUND_RATIO ? 2 : 1) * STRONG_EVIDENCE;
}

/* A hump that bears ripple takes the ripple's place. One that bears signals is a pedestal of noise, unless it
 * is much more like a carrier with some interference on it. */
static void consider(const staircase *stairs, long first, long last, double lowest, hump_list *list)
{
    hump h;
    if (!outline(stairs, first, last, lowest, &h))
        return;
    const riders on = riders_on(list, &h);
    if (are_signals(&on, evidence_against(&h, lowest, stairs->spectrum->n_bins))) {
        const bool is_strong = h.top - on.power / h.width > 8 * h.base;
        if (h.width < 0.6 * (double)stairs->spectrum->n_bins && on.count <= 2 && on.width < 0.2 * h.width &&
            (is_strong || on.greatest_ratio < LEAST_SQUARE_RATIO) && fit(stairs->spectrum, &h) &&
            h.shape == HUMP_CARRIER)
            hump_list_insert(list, &h);
        return;
    }
    if (on.count == 1 && on.best_evidence > 0 && on.width > 0.8 * h.width)
        return; /* The same carrier, a step further down its edges. */
    if (fit(stairs->spectrum, &h) &&
        (h.shape == HUMP_CARRIER || ratio_of(&h) > LEAST_ROUND_RATIO || !are_signals(&on, SURE_EVIDENCE))) {
        list->n_humps -= on.count;
        hump_list_insert(list, &h);
    }
}

/* Ripple on the floor makes a row of like humps, of which chance makes a few square. So a row is judged as
 * one. */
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
        const bool may_be_lobe =
            main->shape == HUMP_ROUND || (h->shape == HUMP_ROUND && h->width < main->width);
        const double share = (main->shape == HUMP_ROUND ? 0.5 : 0.01) / (widths * widths);
        if (may_be_lobe && h->top - h->base < fmin(share, 0.2) * main->top)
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
        (h->width > 0.96 * (double)n_bins || is_faint || fmax(lower->over_round, upper->over_round) < 0))
        return true;
    const double from_edge = fabs(fabs(places_apart(n_bins, 0, h->centre)) - h->width / 2);
    const bool is_slope = ratio_of(h) < LEAST_ROUND_RATIO &&
                          fmin(lower->height, upper->height) < 0.8 * fmax(lower->height, upper->height);
    return from_edge < 0.02 * h->width ? h->shape == HUMP_ROUND || is_faint || is_slope
                                       : is_slope && h->width > 0.55 * (double)n_bins;
}

/* Under a tilt or an echo, a carrier still has one sharp edge and a fairly level top. */
static bool is_bent_carrier(const hump *h)
{
    const edge_fit *lower = &h->sides[LOWER].edge, *upper = &h->sides[UPPER].edge;
    return fmax(lower->over_round, upper->over_round) > SURE_EVIDENCE && ripple_of(h) < 2 * LEVEL_RIPPLE &&
           is_balanced(h);
}

/* A weak carrier that is packed against a strong one has so little flank that chance may make it look round.
 */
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
               !is_side_lobe(list, h, n_bins);
    if (h->shape == HUMP_SQUARE && ratio_of(h) < LEAST_SQUARE_RATIO)
        return false;
    return evidence_of(h) > STRONG_EVIDENCE || (!is_ripple(list, index) && !is_side_lobe(list, h, n_bins));
}

static void keep_signals(hump_list *list, long n_bins)
{
    long *kept = list->open_runs, n_kept = 0;
    for (long i = 0; i < list->n_humps; i++)
        if (is_signal(list, i, n_bins))
            kept[n_kept++] = i;
    for (long i = 0; i < n_kept; i++)
        list->humps[i] = list->humps[kept[i]];
    list->n_humps = n_kept;
}

/* Each run is the lowest of a stretch that ends at the next lower run on either side. These stretches nest
 * (they are the spectrum's max-tree), and a stack gives each after those that it holds. */
void find_humps(const staircase *stairs, hump_list *list)
{
    long *open = list->open_runs, depth = 0;
    open[0] = list->n_humps = 0;
    for (long next = 1; next <= stairs->n_runs; next++) {
        const float level = run_at(stairs, next).level;
        for (; depth > 0 && run_at(stairs, open[depth]).level >= level; depth--)
            consider(stairs, open[depth - 1] + 1, next - 1, run_at(stairs, open[depth]).level, list);
        open[++depth] = next;
    }
    keep_signals(list, stairs->spectrum->n_bins);
}
