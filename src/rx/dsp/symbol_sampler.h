/* The matched filter's output, for those who have no symbol clock and choose their own instants. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "rx/dsp/lane_math.h"

typedef struct {
    /* Gives values a period apart from `instant` on, and zeros where the source has none. */
    void (*read)(const void *source, double instant, size_t count, complex_float *values);
    const void *source;
    bool holds_symbols; /* They are timed already, so instants are rounded to whole periods. */
} symbol_sampler;
