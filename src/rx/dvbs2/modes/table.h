/* The standards' MODCODs as data. A mode is one row, and modcod.c works out the rest. */
#pragma once

#include "rx/dvbs2/modcod.h"
#include "rx/dvbs2/modes/shapes.h"

enum { DVBS2_MAX_RINGS = 8, DVBS2_N_RESERVED = 16 };

/* One of DVB-S2's also stands for its short frame: PLS + 2, with the short code of the same name. */
typedef struct {
    const char *name;
    unsigned pls; /* Without pilots. */
    const char *code;
    unsigned bch_errors;
    float ideal_esn0_db;
    const char *columns; /* The interleaver's column for each bit of a label, the highest first; or none. */
    dvbs2_shape_name shape;
    float ring_ratios[DVBS2_MAX_RINGS - 1]; /* The radii of rings 2, 3, ... over that of ring 1. */
} modcod_row;

/* DVB-S2X fixes the lengths of the frames that it reserves, so that a receiver can step over them. */
typedef struct {
    uint8_t pls;
    uint16_t n_symbols;
} reserved_row;

extern const modcod_row dvbs2_modcod_rows[DVBS2_N_MODCODS];
extern const reserved_row dvbs2_reserved_rows[DVBS2_N_RESERVED];

static inline const modcod_row *dvbs2_row_of(unsigned modcod)
{
    return &dvbs2_modcod_rows[modcod - 1];
}
