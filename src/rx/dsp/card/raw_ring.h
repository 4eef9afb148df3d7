/* Samples as they arrived, where a kernel can read them. */
#pragma once

#include "base/sample_value.h"
#include "rx/dsp/lane_math.h"

/* The input's sample i lies at i modulo n_samples. */
typedef struct {
    const uint8_t *bytes;
    size_t n_samples;
    value_layout layout;
    bool is_real;
} raw_ring;

/* `place` is less than twice round the ring. */
LANE_INLINE lane_complex load_sample(raw_ring ring, size_t place)
{
    const size_t sample_bytes = ring.is_real ? ring.layout.n_bytes : 2 * ring.layout.n_bytes;
    const uint8_t *raw =
        ring.bytes + (place < ring.n_samples ? place : place - ring.n_samples) * sample_bytes;
    return (lane_complex){load_value(raw, ring.layout),
                          ring.is_real ? 0 : load_value(raw + ring.layout.n_bytes, ring.layout)};
}
