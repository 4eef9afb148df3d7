/* The constellations of DVB-S2 and DVB-S2X, by label, before a MODCOD gives their rings radii. */
#pragma once

#include <stdint.h>

/* Named by the points on each ring, from the inside. The last four have no rings, and are named by their
 * size and code rate. */
typedef enum {
    SHAPE_QPSK,
    SHAPE_8PSK,
    SHAPE_2_4_2,
    SHAPE_4_12,
    SHAPE_8_8,
    SHAPE_4_12_16,
    SHAPE_4_12_16RB,
    SHAPE_4_8_4_16,
    SHAPE_16_16_16_16,
    SHAPE_8_16_20_20,
    SHAPE_4_12_20_28,
    SHAPE_128,
    SHAPE_256,
    SHAPE_16_18_30,
    SHAPE_16_20_30,
    SHAPE_256_20_30,
    SHAPE_256_22_30,
    N_SHAPES,
} dvbs2_shape_name;

typedef struct {
    uint8_t ring;                    /* 1 is the innermost. */
    uint16_t numerator, denominator; /* Of its angle over pi. */
} ring_point;

typedef struct {
    int32_t i, q; /* In millionths. */
} plane_point;

typedef struct {
    unsigned n_bits;
    const ring_point *on_rings; /* One of these two is NULL. */
    const plane_point *in_plane;
} dvbs2_shape;

extern const dvbs2_shape dvbs2_shapes[N_SHAPES];
