/* Tells whether frames fail for the scale of their LLRs, by decoding a few of them again at another. */
#pragma once

#include "base/log.h"
#include "io/llr_file.h"
#include "qcrx/decoder.h"

/* Start from zeros. */
typedef struct {
    unsigned n_tried, n_mended;
    double log_factor_sum; /* Over the mended. */
    bool is_too_faint;     /* The first frame decoded, though rounding erased much of it. */
} scale_check;

/* The reader's latest frames, and how to decode the first of them again. */
typedef struct {
    void *llr;
    const qcrx_frame_result *results;
    size_t n_frames;
    qcrx_status (*decode_first)(void *context);
    void *context;
} checked_frames;

/* Overwrites the first frame, and all that was decoded from it. */
qcrx_status scale_check_frames(scale_check *check, llr_reader *reader, const checked_frames *frames);

void scale_check_tell(const scale_check *check, const llr_reader *reader, const logger *log);

/* For a stream, whose frames cannot be tried alone: only a scale that is far out draws a line. */
void scale_check_tell_of_stream(const llr_reader *reader, const logger *log);
