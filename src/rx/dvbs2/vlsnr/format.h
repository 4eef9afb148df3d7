/* The very-low-SNR frames of EN 302 307-2. After its PLHEADER, such a frame has a *body*:
 *
 *     header of 900 symbols | data | pilots | data | pilots | ... | data
 *
 * The header names the mode. The PL scrambler counts from its start, but leaves it alone. */
#pragma once

#include "rx/dvbs2/plheader.h"

enum {
    VLSNR_HEADER_SYMBOLS = 900,
    VLSNR_N_HEADERS = 16,
    /* Between two zeros at each end lie 16 runs. The headers differ only in which of them they invert. */
    VLSNR_FIRST_RUN = 2,
    VLSNR_N_RUNS = 16,
    VLSNR_RUN_SYMBOLS = 56,
    VLSNR_RUNS_SYMBOLS = VLSNR_N_RUNS * VLSNR_RUN_SYMBOLS,
    VLSNR_MAX_PILOT_BLOCKS = 43,
};

/* A header, and the mode that it names. A dummy has no code, and an unassigned header no name either. */
struct vlsnr_row {
    uint16_t inverted_runs; /* The first is the highest bit. */
    uint8_t set;            /* 1 or 2. */
    float ideal_esn0_db;
    const char *name, *code;
    uint8_t bits_per_symbol;
    uint8_t spreading;    /* Each bit is sent on so many symbols in a row. */
    uint16_t n_shortened; /* So many first message bits are zeros, and are not sent. */
    uint16_t puncture_period, n_punctured;
};

extern const vlsnr_row vlsnr_rows[VLSNR_N_HEADERS];

static inline bool vlsnr_inverts_run(const vlsnr_row *row, size_t run)
{
    return row->inverted_runs >> (VLSNR_N_RUNS - 1 - run) & 1;
}

/* pi/2-BPSK's symbol for a 0, which turns with each symbol of a header or of the data. */
static inline float complex vlsnr_bpsk_zero(size_t index)
{
    return index % 2 ? I * DVBS2_PILOT : DVBS2_PILOT;
}

/* What scrambles a pilot or a QPSK symbol. BPSK takes its square. */
static inline float complex vlsnr_scrambling(unsigned quarter_turns)
{
    static const float complex turns[] = {1, I, -1, -I};
    return turns[quarter_turns % 4];
}

void vlsnr_header_symbols(float complex symbols[VLSNR_HEADER_SYMBOLS], const vlsnr_row *row);

typedef struct {
    size_t first, n_symbols; /* In the body. */
} vlsnr_pilots;

size_t vlsnr_list_pilots(vlsnr_pilots blocks[VLSNR_MAX_PILOT_BLOCKS], const vlsnr_row *row); /* How many. */

bool vlsnr_is_punctured(const vlsnr_row *row, size_t parity_bit);
