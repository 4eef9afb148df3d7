/* Error rates, and how far to trust them. */
#pragma once

#include "measure/link/tally.h"

typedef struct {
    double rate, low, high; /* With 95% confidence. */
} error_rate;

/* Both need at least one frame. */
error_rate frame_error_rate(const error_tally *tally);
error_rate bit_error_rate(const error_tally *tally, size_t frame_bits);
