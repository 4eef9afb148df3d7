#include "rx/band/survey/hump.h"

#include "rx/band/survey/survey.h"

void hump_list_lay_out(hump_list *list, size_t n_bins, arena *memory)
{
    list->capacity = (long)(n_bins / SURVEY_LEAST_BINS);
    list->humps = arena_take(memory, (size_t)list->capacity, sizeof *list->humps);
    list->indices = arena_take(memory, n_bins + 1, sizeof *list->indices);
}

void hump_list_insert(hump_list *list, const hump *h)
{
    if (list->n_humps == list->capacity)
        return;
    long i = list->n_humps++;
    for (; i > 0 && list->humps[i - 1].centre > h->centre; i--)
        list->humps[i] = list->humps[i - 1];
    list->humps[i] = *h;
}

hump_side walk_flank(const staircase *stairs, long run, int direction, double top, double width)
{
    const double valley_reach = 0.3 * width, tolerance = 0.2; /* The last is a share of the height. */
    const int edge = end_of_run(run_at(stairs, run), direction);
    hump_side side = {.run = run, .valley = run_at(stairs, run + direction)};
    int reached = side.valley.n_bins;
    double step = 0;
    for (long i = run + 2L * direction; reached < width; i += direction) {
        const level_run next = run_at(stairs, i);
        step = (next.level - side.valley.level) / (top - side.valley.level);
        if (next.level < side.valley.level && reached < valley_reach)
            side.valley = next;
        else if (fabs(step) > tolerance)
            break;
        reached += next.n_bins;
    }
    side.ends_in_rise = step > tolerance;
    side.flank_end = edge + direction * fmin(reached, ceil(width));
    return side;
}

/* Noise has far more chances to cut a narrow notch into a carrier than to raise both edges of a hump. */
bool edge_is_real(const hump_side *side, double width)
{
    const bool is_notch = fabs(side->flank_end - side->edge.place) < width / 3;
    return side->edge.over_flat > (is_notch ? 28 : 22);
}
