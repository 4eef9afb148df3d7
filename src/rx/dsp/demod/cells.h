/* A frame as the estimators see it: descrambled, off its rough carrier, and cut into cells, which are
 * so short that phase and level stand still in each. */
#pragma once

#include "base/arena.h"
#include "rx/dsp/demod/demodulator.h"

LANE_INLINE split_complex arena_split(arena *from, size_t count)
{
    float *re = arena_floats(from, count);
    return (split_complex){re, arena_floats(from, count)};
}

enum {
    CELL_SYMBOLS = 16,
    CHUNK_CELLS = 16, /* Loops take whole chunks, so frames are padded with zeros. */
    CHUNK_SYMBOLS = CHUNK_CELLS * CELL_SYMBOLS,
};

/* What a cell's known symbols show once their modulation is taken off. */
typedef struct {
    float energy;
    float scatter; /* The sum of n_scatters samples of the noise power. */
    uint8_t n_symbols, n_scatters;
} known_tally;

typedef struct {
    size_t n_symbols, n_cells; /* Only n_cells counts the padding. */
    split_complex data;        /* By symbol; 0 in place of known ones. */
    float *precision;          /* By symbol, from cells_correct: 1 / N0, or 0 for all but usable data. */
    split_complex known;       /* By cell: the sum of received times conjugate sent. */
    known_tally *tallies;      /* By cell. */
    float *cell_precision;     /* 1 / N0 once levels are set; 0 if the cell is erased. */
    bool is_real;              /* These two as the frame. */
    float given_noise;
} cell_frame;

TWIN size_t cells_for_symbols(size_t n_symbols);                            /* Padding included. */
TWIN void cells_init(cell_frame *cells, arena *memory, size_t max_symbols); /* One thread calls each _init. */
TWIN void cells_load(cell_frame *cells, const symbol_frame *frame, const carrier_estimate *carrier);

/* From the middle of the frame to that of a cell, in symbols. */
LANE_INLINE float cell_time(const cell_frame *cells, int cell)
{
    return (float)(cell * CELL_SYMBOLS) + (CELL_SYMBOLS - 1 - (float)cells->n_symbols) / 2;
}

/* Multiplies data and known sums by `gain`. A gain of 0 erases, whatever the cell held. */
TWIN void cells_scale(cell_frame *cells, size_t first_cell, size_t n_cells, float gain);
TWIN void cells_erase(cell_frame *cells, size_t cell); /* The same for one cell, from one thread. */

/* The phase that is left in each cell. */
typedef struct {
    float *turns;     /* At its middle. */
    float *frequency; /* Turns a symbol. */
    float *noise;     /* What the doubt in `turns` adds to N0. */
} cell_phases;

/* Takes that phase off, and sets each symbol's precision. */
TWIN void cells_correct(cell_frame *cells, const symbol_frame *frame, const cell_phases *phases);

/* Adds up a chunk of values cell by cell. */
LANE_INLINE void sum_cells_of_chunk(float *restrict sums, const float *restrict values)
{
    TEAM_LOCAL float fours[CHUNK_SYMBOLS / 4];
    TEAM_FOR (i, CHUNK_SYMBOLS / 4)
        fours[i] = (values[4 * i] + values[4 * i + 1]) + (values[4 * i + 2] + values[4 * i + 3]);
    TEAM_FOR (i, CHUNK_CELLS)
        sums[i] = (fours[4 * i] + fours[4 * i + 1]) + (fours[4 * i + 2] + fours[4 * i + 3]);
}
