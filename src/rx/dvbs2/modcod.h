/* What a PLS code says about its frame: modulation, LDPC code and layout (EN 302 307-1, clause 5.5).
 *
 *     header | 16 slots | pilots | 16 slots | pilots | ... | 1 to 16 slots */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "qcrx/status.h"

enum {
    DVBS2_N_PLS = 128,
    DVBS2_N_MODCODS = 28, /* Numbered from 1; 0 is a dummy frame. */
    DVBS2_N_CODES = 21,
    DVBS2_NORMAL_BITS = 64800,
    DVBS2_SHORT_BITS = 16200,
    DVBS2_HEADER_SYMBOLS = 90,
    DVBS2_SLOT_SYMBOLS = 90,
    DVBS2_PILOT_SYMBOLS = 36,
    DVBS2_SYMBOLS_BETWEEN_PILOTS = 16 * DVBS2_SLOT_SYMBOLS,
    DVBS2_MAX_PILOT_BLOCKS = 22,
    DVBS2_MIN_FRAME_SYMBOLS = 3330,  /* A dummy, or short 32APSK. */
    DVBS2_MAX_FRAME_SYMBOLS = 33282, /* Normal QPSK with pilots. */
};

typedef enum { DVBS2_QPSK, DVBS2_8PSK, DVBS2_16APSK, DVBS2_32APSK } dvbs2_modulation;

typedef enum {
    DVBS2_RATE_1_4,
    DVBS2_RATE_1_3,
    DVBS2_RATE_2_5,
    DVBS2_RATE_1_2,
    DVBS2_RATE_3_5,
    DVBS2_RATE_2_3,
    DVBS2_RATE_3_4,
    DVBS2_RATE_4_5,
    DVBS2_RATE_5_6,
    DVBS2_RATE_8_9,
    DVBS2_RATE_9_10,
    DVBS2_N_RATES,
} dvbs2_rate;

/* Of a dummy frame, only pls, is_dummy and n_symbols mean anything. */
typedef struct {
    uint8_t pls, modcod;
    bool is_dummy, is_short, has_pilots;
    dvbs2_modulation modulation;
    dvbs2_rate rate;
    uint16_t code; /* For dvbs2_code_name: the rate, plus DVBS2_N_RATES for a short frame. */
    unsigned bits_per_symbol;
    size_t n_code_bits, n_data_symbols, n_pilot_blocks;
    size_t n_symbols;    /* The whole PLFRAME. */
    float ideal_esn0_db; /* The standard's figure, which is for normal frames. */
} dvbs2_mode;

static inline unsigned dvbs2_pls(unsigned modcod, bool is_short, bool has_pilots)
{
    return 4 * modcod + 2 * is_short + has_pilots;
}

/* False for a PLS that the standard reserves. */
bool dvbs2_mode_of_pls(dvbs2_mode *mode, unsigned pls);

/* From a MODCOD's name, such as "qpsk-1/2", in either case. */
qcrx_status dvbs2_mode_of_name(dvbs2_mode *mode, const char *name, bool is_short, bool has_pilots);

const char *dvbs2_modcod_name(unsigned modcod); /* "qpsk-1/2"; "dummy" for 0. */
const char *dvbs2_code_name(unsigned code);     /* "dvbs2-64800-1/2" */

/* For people: "8PSK 3/4 normal pilots", "QPSK 1/2 short" or "dummy". */
void dvbs2_describe_mode(char *text, size_t capacity, const dvbs2_mode *mode);

/* Places in the PLFRAME, whose header starts at 0. */
static inline size_t dvbs2_pilot_block_start(size_t block)
{
    return DVBS2_HEADER_SYMBOLS + (block + 1) * DVBS2_SYMBOLS_BETWEEN_PILOTS + block * DVBS2_PILOT_SYMBOLS;
}

static inline size_t dvbs2_data_symbol_place(const dvbs2_mode *mode, size_t index)
{
    const size_t n_blocks_before = mode->has_pilots ? index / DVBS2_SYMBOLS_BETWEEN_PILOTS : 0;
    return DVBS2_HEADER_SYMBOLS + index + n_blocks_before * DVBS2_PILOT_SYMBOLS;
}
