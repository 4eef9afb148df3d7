/* One point of an error-rate curve, by Monte Carlo simulation until a number of frame errors or of frames. It
 * ends at the very frame that meets a limit, so its counts depend on neither the batch size nor the number of
 * threads. */
#pragma once

#include "measure/link/convolutional_testbench.h"
#include "measure/link/testbench.h"

typedef struct {
    uint64_t seed;
    uint32_t index; /* Of the point, within its sweep. */
    double ebn0_db;
    uint64_t max_frame_errors; /* 0 for no limit. */
    uint64_t max_frames;
    error_tally tally; /* Starts from zeros. */
} ber_point;

bool ber_point_is_done(const ber_point *point);
qcrx_status ber_point_advance(ber_point *point, testbench *bench); /* By one batch. */
qcrx_status ber_point_advance_convolutional(ber_point *point, convolutional_testbench *bench);

typedef struct {
    double rate, low, high; /* With 95% confidence. */
} error_rate;

/* Both need at least one frame. */
error_rate frame_error_rate(const error_tally *tally);
error_rate bit_error_rate(const error_tally *tally, size_t frame_bits);
