/* What passes between a sweep and its workers: a range of frames to run, and the report on it. Neither holds
 * a pointer, so a worker may be a thread, or a process on another host. */
#pragma once

#include "base/arith.h"
#include "measure/ber/plan.h"
#include "measure/link/link.h"
#include "measure/record.h"

/* The stopping rule. A point, and a range of it, ends at the very frame that meets a limit. */
static inline bool limits_are_met(const ber_limits *limits, const error_tally *tally)
{
    return tally->n_frames >= limits->max_frames ||
           (limits->max_frame_errors > 0 && tally->n_frame_errors >= limits->max_frame_errors);
}

/* A range of no frames is a probe, which asks only for the curve's facts. */
typedef struct {
    uint32_t curve, point; /* Places in the plan. */
    uint64_t first_frame;
    ber_limits limits;
    uint32_t max_kept; /* Of its failed frames. */
} ber_range;

/* What only a worker can tell, as it alone opens the link. */
typedef struct {
    record settings; /* All that the counts depend on, but for the point and the limits. */
    link_facts link; /* Its pointers are NULL. */
    char device_name[RECORD_TEXT_BYTES], warning[RECORD_TEXT_BYTES * 2];
} curve_facts;

/* A failed frame is kept as this, its message and its LLRs, with no padding. */
typedef struct {
    uint64_t frame;
    frame_outcome outcome;
} failed_frame;

typedef struct {
    size_t n_bytes; /* With `kept`. */
    ber_range range;
    curve_facts facts;
    error_tally tally;
    double seconds;
    uint32_t n_kept;
    uint8_t kept[];
} ber_report;

static inline size_t kept_message_bytes(const link_facts *link)
{
    return bytes_for_bits(link->n_message_bits);
}

static inline size_t kept_llr_bytes(const link_facts *link)
{
    return (size_t)link->n_sent_bits * link->max_transmissions;
}

static inline size_t kept_frame_bytes(const link_facts *link)
{
    return sizeof(failed_frame) + kept_message_bytes(link) + kept_llr_bytes(link);
}
