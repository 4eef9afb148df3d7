#include "rx/band/survey/shoulders.h"

#include <stdlib.h>

#include "rx/band/survey/survey.h"

enum { FLOOR_REACH_HUMPS = 3 };

static const double LEAST_RATIO = 1.35;     /* Of a shoulder to the floor. */
static const double LEAST_SHARE = 3e-4;     /* Of the hump beside it. */
static const double HIDDEN_VALLEY_BINS = 9; /* A wider one would have been seen. */

/* The first level stretch on the way down from a hump, even beyond a notch. Failing that, its own last run.
 */
static long plateau_beside(const staircase *stairs, const hump *h, int side)
{
    const int direction = direction_of(side);
    const long last = h->sides[side].run;
    const double foot = h->width / 2 + edge_bins(h->rolloff, h->width) / 2;
    for (long i = last + direction; labs(i - last) < stairs->n_runs; i += direction) {
        const level_run run = run_at(stairs, i), inner = run_at(stairs, i - direction);
        const double distance = direction * (end_of_run(run, direction) - h->centre);
        if (run.level >= inner.level && (inner.n_bins > HIDDEN_VALLEY_BINS || run.n_bins < 3 * inner.n_bins))
            break;
        if (run.n_bins >= SURVEY_LEAST_BINS - 2 && distance > foot + SURVEY_LEAST_BINS / 2.0)
            return run.level < h->top && run.level > LEAST_SHARE * h->top ? i : last;
    }
    return last;
}

/* Whether the valley between a hump and a carrier with this top and width, and a like roll-off, could go
 * unseen. It takes half that carrier's edge, and as much of the hump's as lies lower. */
static bool may_hide_valley(const hump *h, double top, double width)
{
    const double under_hump = h->rolloff * h->width * M_2_PI * sqrt(fmin(top / h->top, 1));

    return h->shape != HUMP_ROUND && ripple_of(h) < LEVEL_RIPPLE &&
           under_hump + h->rolloff * width / 2 < HIDDEN_VALLEY_BINS;
}

/* The lowest valley of the next few humps, from this one on. A long stretch of floor ends the search. */
static level_run floor_beyond(const hump_list *list, long index, int side)
{
    level_run lowest = hump_at(list, index)->sides[side].valley;
    for (long n = 0; n < MIN(FLOOR_REACH_HUMPS, list->n_humps); n++) {
        const hump *h = hump_at(list, index + n * direction_of(side));
        lowest = h->sides[side].valley.level < lowest.level ? h->sides[side].valley : lowest;
        if (!may_hide_valley(h, h->sides[side].valley.level, h->sides[side].valley.n_bins))
            break;
    }
    return lowest;
}

/* A level stretch that is narrower than the hump's edge may be a part of that, or of the valley at its foot.
 */
static bool may_adjoin(const hump *h, level_run plateau)
{
    return plateau.n_bins > edge_bins(h->rolloff, h->width) &&
           may_hide_valley(h, plateau.level, plateau.n_bins);
}

/* A side that ends in a neighbour's edge, where the shoulder's own roll-off has long begun. */
static hump_side hidden_side(const staircase *stairs, long run, int side, level_run floor, double over_flat)
{
    const double end = end_of_run(run_at(stairs, run), direction_of(side));
    floor.n_bins = 0;
    return (hump_side){run, floor, end + direction_of(side), {.place = end, .over_flat = over_flat}};
}

/* Looks on one side of a hump. The shoulder's far side either falls, or rises into the next hump. */
static bool find_shoulder(const staircase *stairs, const hump_list *list, long index, int side, hump *found)
{
    const hump *h = &list->humps[index];
    const int direction = direction_of(side), back = N_SIDES - 1 - side;
    const long run = plateau_beside(stairs, h, side), next = index + direction;
    const level_run plateau = run_at(stairs, run);
    if (run == h->sides[side].run || !may_adjoin(h, plateau))
        return false;
    const hump *neighbour = hump_at(list, next);
    const double middle = plateau.start + plateau.n_bins / 2.0;
    if (fabs(places_apart(stairs->spectrum->n_bins, middle, neighbour->centre)) < neighbour->width / 2)
        return false;

    const level_run floor_behind = floor_beyond(list, index, back);
    hump_side far;
    if (run_at(stairs, run + direction).level < plateau.level) {
        far = walk_flank(stairs, run, direction, plateau.level, plateau.n_bins);
        far.edge = fit_edge(stairs->spectrum, end_of_run(plateau, direction), plateau.n_bins, far.flank_end);
        if (!edge_is_real(&far, plateau.n_bins) || far.edge.over_round < 0 || far.edge.over_wave < 4)
            return false;
    } else if ((plateau_beside(stairs, neighbour, back) - run) % stairs->n_runs == 0 &&
               may_adjoin(neighbour, plateau)) {
        const level_run floor = floor_beyond(list, next, side);
        const double step = 1 - fmaxf(floor.level, floor_behind.level) / plateau.level;
        const double variance = variance_of_run(plateau.scatter, (float)plateau.n_bins);
        far = hidden_side(stairs, run, side, floor, step * step / variance);
        if (!edge_is_real(&far, plateau.n_bins))
            return false;
    } else {
        return false;
    }
    /* A pedestal, or a strong carrier's regrowth, goes on at the same level behind the hump. */
    if (plateau.level < LEAST_RATIO * far.valley.level || plateau.level < LEAST_RATIO * floor_behind.level)
        return false;

    *found = (hump){.rolloff = h->rolloff, .top = plateau.level, .shape = HUMP_SQUARE};
    found->sides[side] = far;
    found->sides[back] = hidden_side(stairs, run, back, far.valley, far.edge.over_flat);
    found->centre = (far.edge.place + found->sides[back].edge.place) / 2;
    found->width = fabs(far.edge.place - found->sides[back].edge.place);
    return found->width >= SURVEY_LEAST_BINS;
}

/* Upwards and then downwards, so that a shoulder's own shoulder comes next. */
void add_shoulders(const staircase *stairs, hump_list *list)
{
    hump found;
    for (long i = 0; i < list->n_humps; i++)
        if (find_shoulder(stairs, list, i, UPPER, &found))
            hump_list_insert(list, &found);
    for (long i = list->n_humps - 1; i >= 0; i--)
        if (list->n_humps < list->capacity && find_shoulder(stairs, list, i, LOWER, &found)) {
            hump_list_insert(list, &found);
            i++;
        }
}
