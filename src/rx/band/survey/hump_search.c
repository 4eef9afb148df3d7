#include "rx/band/survey/hump_search.h"

#include "rx/band/survey/hump_shape.h"

static const double LEAST_RATIO = 1.06; /* Of a top to its base: an Es/N0 of -12 dB. */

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
            (is_strong || on.greatest_ratio < LEAST_SQUARE_RATIO) && fit_hump(stairs->spectrum, &h) &&
            h.shape == HUMP_CARRIER)
            hump_list_insert(list, &h);
        return;
    }
    if (on.count == 1 && on.best_evidence > 0 && on.width > 0.8 * h.width)
        return; /* The same carrier, a step further down its edges. */
    if (fit_hump(stairs->spectrum, &h) &&
        (h.shape == HUMP_CARRIER || ratio_of(&h) > LEAST_ROUND_RATIO || !are_signals(&on, SURE_EVIDENCE))) {
        list->n_humps -= on.count;
        hump_list_insert(list, &h);
    }
}

/* Each run is the lowest of a stretch that ends at the next lower run on either side. These stretches nest
 * (they are the spectrum's max-tree), and a stack gives each after those that it holds. */
void find_humps(const staircase *stairs, hump_list *list)
{
    long *open = list->indices, depth = 0;
    open[0] = list->n_humps = 0;
    for (long next = 1; next <= stairs->n_runs; next++) {
        const float level = run_at(stairs, next).level;
        for (; depth > 0 && run_at(stairs, open[depth]).level >= level; depth--)
            consider(stairs, open[depth - 1] + 1, next - 1, run_at(stairs, open[depth]).level, list);
        open[++depth] = next;
    }
}
