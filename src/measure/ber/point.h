/* One point of a curve, by Monte Carlo simulation until a number of frame errors or of frames.
 *
 * Its frames are dealt out in ranges, whose reports are counted in the order of the frames. A range may stop
 * at the errors that were still missing when it was dealt. If earlier ranges have since found some of those,
 * it may have run past the point's last frame, and then is dealt again with the right limit. So the counts
 * are those of one worker that takes a frame at a time, and a report needs nothing for each frame. */
#pragma once

#include "measure/ber/range.h"

/* Start from zeros. */
typedef struct {
    error_tally tally; /* Of its first frames, with no gap. */
    uint32_t n_kept;   /* Of its failed frames. */
    uint64_t n_dealt;
    uint64_t n_again; /* The frames after the tally that wait to be dealt again. */
    double worker_frames_per_s;
} ber_point;

/* Sets the range's first frame and limits. False if the ranges that are out will probably end the point. */
bool ber_point_deal(ber_point *point, const ber_limits *limits, const link_facts *link, unsigned n_workers,
                    ber_range *range);

/* Counts the report on the range that follows the tally. False if that range must be dealt again. */
bool ber_point_count(ber_point *point, const ber_limits *limits, const ber_report *report);
