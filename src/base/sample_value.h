/* One stored I or Q as a float, on the host or on the card. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/host_device.h"

/* How a format stores each I or Q. */
typedef enum { VALUE_FLOATING, VALUE_SIGNED, VALUE_UNSIGNED } value_kind;

typedef struct {
    value_kind kind;
    unsigned n_bytes;
    bool big_endian;
} value_layout;

/* Full scale is 1. An unsigned format has its zero halfway between its two middle values. */
HOST_DEVICE float load_value(const uint8_t *raw, value_layout layout)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < layout.n_bytes; i++)
        bits = bits << 8 | raw[layout.big_endian ? i : layout.n_bytes - 1 - i];
    if (layout.kind != VALUE_FLOATING) {
        const int64_t count = (int64_t)bits, half = (INT64_C(1) << 8 * layout.n_bytes) / 2;
        return layout.kind == VALUE_SIGNED ? (float)((count ^ half) - half) / (float)half
                                           : (float)(2 * (count - half) + 1) / (float)(2 * half - 1);
    }
    const uint32_t low_bits = (uint32_t)bits;
    float narrow;
    double wide;
    memcpy(&narrow, &low_bits, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return layout.n_bytes == sizeof wide ? (float)wide : narrow;
}

/* The limit is far above any converter's count, and far below where sums of squares overflow. */
HOST_DEVICE bool is_usable_value(float value)
{
    return fabsf(value) <= 1e12f;
}
