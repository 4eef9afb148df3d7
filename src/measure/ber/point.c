#include "measure/ber/point.h"

#include <math.h>

enum { MAX_GROWTH = 4 };

/* Ranges are short, so that a stop loses little, and longer with many workers, so that the sweep keeps up. */
static const double shortest_range_s = 0.1, range_s_per_worker = 0.02;

static uint64_t errors_to_go(const ber_point *point, const ber_limits *limits)
{
    return limits->max_frame_errors ? limits->max_frame_errors - point->tally.n_frame_errors : 0;
}

/* About as many frames as the point still needs, so that few are decoded in vain. */
static double frames_to_go(const ber_point *point, const ber_limits *limits, const link_facts *link)
{
    const error_tally *tally = &point->tally;
    const double n_left = (double)(limits->max_frames - tally->n_frames);
    if (limits->max_frame_errors == 0)
        return n_left;
    const double growth = (double)errors_to_go(point, limits) / (double)(tally->n_frame_errors + 1);
    return fmin(n_left, fmax((double)tally->n_frames * fmin(MAX_GROWTH, growth), (double)link->min_frames));
}

static uint64_t range_frames(const ber_point *point, const link_facts *link, double n_to_go,
                             unsigned n_workers)
{
    const double range_s = fmax(shortest_range_s, range_s_per_worker * n_workers);
    const uint64_t n_in_time =
        round_up((uint64_t)(point->worker_frames_per_s * range_s) + 1, link->max_frames);
    const uint64_t share = MAX((uint64_t)ceil(n_to_go / n_workers), link->min_frames);
    return round_up(point->n_dealt + MIN(share, n_in_time), link->step_frames) - point->n_dealt;
}

bool ber_point_deal(ber_point *point, const ber_limits *limits, const link_facts *link, unsigned n_workers,
                    ber_range *range)
{
    const uint64_t n_counted = point->tally.n_frames;
    if (limits_are_met(limits, &point->tally))
        return false;
    range->limits.max_frame_errors = errors_to_go(point, limits);
    if (point->n_again > 0) {
        range->first_frame = n_counted;
        range->limits.max_frames = point->n_again;
        point->n_again = 0;
        return true;
    }
    point->n_dealt = MAX(point->n_dealt, n_counted);
    const double n_to_go = frames_to_go(point, limits, link);
    if ((double)(point->n_dealt - n_counted) >= n_to_go)
        return false;
    range->first_frame = point->n_dealt;
    range->limits.max_frames =
        MIN(range_frames(point, link, n_to_go, n_workers), limits->max_frames - point->n_dealt);
    point->n_dealt += range->limits.max_frames;
    return true;
}

bool ber_point_count(ber_point *point, const ber_limits *limits, const ber_report *report)
{
    const ber_limits exact = {errors_to_go(point, limits), UINT64_MAX};
    if (limits_are_met(&exact, &report->tally) &&
        report->range.limits.max_frame_errors != exact.max_frame_errors) {
        point->n_again = report->tally.n_frames;
        return false;
    }
    tally_merge(&point->tally, &report->tally);
    if (report->seconds > 0)
        point->worker_frames_per_s = (double)report->tally.n_frames / report->seconds;
    return true;
}
