#include "rx/band/survey/shoulders.h"

#include <stdlib.h>

#include "rx/band/survey/hump_shape.h"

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

/* The width of the valley between a hump and a carrier at this level, with a like roll-off. It takes half
 * that carrier's edge, and as much of the hump's as lies lower. */
static double valley_bins(const hump *h, level_run carrier)
{
    return h->rolloff * (carrier.n_bins / 2.0 + h->width * M_2_PI * sqrt(fmin(carrier.level / h->top, 1)));
}

static bool may_hide_valley(const hump *h, level_run carrier)
{
    return h->shape != HUMP_ROUND && ripple_of(h) < LEVEL_RIPPLE &&
           valley_bins(h, carrier) < HIDDEN_VALLEY_BINS;
}

/* The lowest valley of the next few humps, from this one on. A long stretch of floor ends the search. */
static level_run floor_beyond(const hump_list *list, long index, int side)
{
    level_run lowest = hump_at(list, index)->sides[side].valley;
    for (long n = 0; n < MIN(FLOOR_REACH_HUMPS, list->n_humps); n++) {
        const hump *h = hump_at(list, index + n * direction_of(side));
        lowest = h->sides[side].valley.level < lowest.level ? h->sides[side].valley : lowest;
        if (!may_hide_valley(h, h->sides[side].valley))
            break;
    }
    return lowest;
}

/* A level stretch that is narrower than the hump's edge may be a part of that, or of the valley at its foot.
 */
static bool may_adjoin(const hump *h, level_run plateau)
{
    return plateau.n_bins > edge_bins(h->rolloff, h->width) && may_hide_valley(h, plateau);
}

/* The side that ends at a neighbour. Unless a notch was seen there, the plateau takes in most of the valley.
 */
static hump_side hidden_side(const staircase *stairs, long run, int side, const hump *neighbour)
{
    const int direction = direction_of(side);
    const level_run plateau = run_at(stairs, run);
    const bool has_notch = run_at(stairs, run + direction).level < plateau.level;
    const double edge =
        end_of_run(plateau, direction) - (has_notch ? 0 : 0.7 * direction * valley_bins(neighbour, plateau));
    return (hump_side){.run = run, .flank_end = edge + direction, .edge.place = edge};
}

static bool ends_in_fall(const staircase *stairs, long run, int direction, hump_side *far)
{
    const level_run plateau = run_at(stairs, run);
    if (run_at(stairs, run + direction).level >= plateau.level)
        return false;
    *far = walk_flank(stairs, run, direction, plateau.level, plateau.n_bins);
    far->edge = fit_edge(stairs->spectrum, end_of_run(plateau, direction), plateau.n_bins, far->flank_end);
    return edge_is_real(far, plateau.n_bins) && far->edge.over_round > 0 && far->edge.over_wave > 4;
}

/* With both its edges hidden, only its level over the floor further off says that it is a carrier. */
static bool ends_in_next_hump(const staircase *stairs, const hump_list *list, long index, long run, int side,
                              hump_side *far)
{
    const level_run plateau = run_at(stairs, run);
    const long next = index + direction_of(side);
    const hump *neighbour = hump_at(list, next);
    if ((plateau_beside(stairs, neighbour, N_SIDES - 1 - side) - run) % stairs->n_runs != 0 ||
        !may_adjoin(neighbour, plateau) ||
        2 * plateau.level > fmin(neighbour->top, hump_at(list, index)->top))
        return false;
    *far = hidden_side(stairs, run, side, neighbour);
    far->valley = floor_beyond(list, next, side);
    const double step = 1 - far->valley.level / plateau.level;
    far->edge.over_flat = step * step / variance_of_run(plateau.scatter, (float)plateau.n_bins);
    return edge_is_real(far, plateau.n_bins);
}

/* Looks on one side of a hump. */
static bool find_shoulder(const staircase *stairs, const hump_list *list, long index, int side, hump *found)
{
    const int direction = direction_of(side), back = N_SIDES - 1 - side;
    const hump *h = &list->humps[index], *next = hump_at(list, index + direction);
    const long run = plateau_beside(stairs, h, side);
    const level_run plateau = run_at(stairs, run);
    const double middle = plateau.start + plateau.n_bins / 2.0;
    if (run == h->sides[side].run || !may_adjoin(h, plateau) ||
        fabs(places_apart(stairs->spectrum->n_bins, middle, next->centre)) < next->width / 2)
        return false;
    *found = (hump){.rolloff = h->rolloff, .top = plateau.level, .shape = HUMP_SQUARE};
    hump_side *near = &found->sides[back], *far = &found->sides[side];
    if (!ends_in_fall(stairs, run, direction, far) && !ends_in_next_hump(stairs, list, index, run, side, far))
        return false;
    *near = hidden_side(stairs, run, back, h);
    found->base = near->valley.level = far->valley.level;
    near->edge.over_flat = far->edge.over_flat;
    found->centre = (far->edge.place + near->edge.place) / 2;
    found->width = direction * (far->edge.place - near->edge.place);
    /* A pedestal, or a strong carrier's regrowth, goes on at the same level behind the hump. */
    const double floor = fmaxf(far->valley.level, floor_beyond(list, index, back).level);
    return plateau.level > LEAST_RATIO * floor && found->width >= SURVEY_LEAST_BINS;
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
