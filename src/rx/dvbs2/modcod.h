/* What a PLS code says about its frame: modulation, LDPC code and layout (clause 5.5 of EN 302 307-1
 * for DVB-S2, and of EN 302 307-2 for DVB-S2X).
 *
 *     header | 16 slots | pilots | 16 slots | pilots | ... | 1 to 16 slots */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "qcrx/status.h"

enum {
    DVBS2_N_PLS = 256,
    DVBS2_FIRST_S2X_PLS = 128,
    DVBS2_N_S2_MODCODS = 28,                   /* Numbered from 1, as in their PLS. */
    DVBS2_N_MODCODS = DVBS2_N_S2_MODCODS + 55, /* DVB-S2X's follow them, and have one frame size each. */
    DVBS2_N_CODES = 55,
    DVBS2_NORMAL_BITS = 64800,
    DVBS2_MEDIUM_BITS = 32400,
    DVBS2_SHORT_BITS = 16200,
    DVBS2_HEADER_SYMBOLS = 90,
    DVBS2_SLOT_SYMBOLS = 90,
    DVBS2_PILOT_SYMBOLS = 36,
    DVBS2_SYMBOLS_BETWEEN_PILOTS = 16 * DVBS2_SLOT_SYMBOLS,
    DVBS2_MAX_PILOT_BLOCKS = 22,
    DVBS2_MIN_FRAME_SYMBOLS = 3330,  /* A dummy, or short 32APSK. */
    DVBS2_MAX_FRAME_SYMBOLS = 33282, /* Normal QPSK with pilots. */
    DVBS2_VLSNR_SET_1_PLS = 129,
    DVBS2_VLSNR_SET_2_PLS = 131,
    DVBS2_VLSNR_SET_2_SYMBOLS = 16686,
};

typedef enum {
    DVBS2_DATA,
    DVBS2_DUMMY,
    DVBS2_RESERVED,
    DVBS2_VLSNR, /* Very low SNR: a second header names the mode. */
} dvbs2_frame_kind;

typedef struct vlsnr_row vlsnr_row; /* In vlsnr/format.h. */

/* But for DVBS2_DATA, only kind, pls, n_symbols and vlsnr mean anything. */
typedef struct {
    dvbs2_frame_kind kind;
    uint8_t pls, modcod;
    bool is_short, has_pilots;
    uint16_t code;      /* For dvbs2_code_name. */
    uint8_t bch_errors; /* How many its outer code corrects. */
    unsigned bits_per_symbol;
    size_t n_code_bits, n_pilot_blocks;
    size_t n_data_symbols; /* Whole slots, so with 128APSK's padding. */
    size_t n_symbols;      /* The whole PLFRAME. */
    float ideal_esn0_db;   /* The standard's figure. DVB-S2 gives only that of normal frames. */
    /* NULL, or what the second header of a VL-SNR frame says. The frame then has that header's kind and
     * layout, and a `modcod` past DVBS2_N_MODCODS. */
    const vlsnr_row *vlsnr;
} dvbs2_mode;

/* Only for DVB-S2's own MODCODs, and 0 for a dummy frame. */
static inline unsigned dvbs2_pls(unsigned modcod, bool is_short, bool has_pilots)
{
    return 4 * modcod + 2 * is_short + has_pilots;
}

/* False for a PLS that has no length: DVB-S2's MODCODs 29 to 31, and its rate 9/10 in a short frame. */
bool dvbs2_mode_of_pls(dvbs2_mode *mode, unsigned pls);

dvbs2_mode dvbs2_mode_of_vlsnr(const vlsnr_row *row);

size_t dvbs2_shortened_bits(const dvbs2_mode *mode); /* Zeros that come before the BCH codeword. */

/* From a MODCOD's name, such as "qpsk-1/2", in either case. */
qcrx_status dvbs2_mode_of_name(dvbs2_mode *mode, const char *name, bool is_short, bool has_pilots);

const char *dvbs2_modcod_name(unsigned modcod); /* "qpsk-1/2"; "dummy" for 0. */
const char *dvbs2_code_name(unsigned code);     /* "dvbs2-64800-1/2" */

/* For people: "8PSK 3/4 normal pilots", "16APSK 2/3-L normal", "dummy" or "reserved PLS 250". */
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
