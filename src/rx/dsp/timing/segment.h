/* The filter's output is timed a segment at a time. A period is two of its samples, and about one symbol. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/host_device.h"

enum { SEGMENT_PERIODS = 64 };

/* From a segment's start to its first symbol: from -0.5 to 1.5 periods, in steps. */
typedef int16_t symbol_offset;
enum { OFFSET_STEPS_PER_PERIOD = 1 << 14 };

/* A segment's symbols lie a period apart, up to its end. So as the timing wraps, it has one more or less. */
HOST_DEVICE size_t symbols_in_segment(symbol_offset offset)
{
    return (size_t)(SEGMENT_PERIODS + (offset < 0) - (offset >= OFFSET_STEPS_PER_PERIOD));
}
