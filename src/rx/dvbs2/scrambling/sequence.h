/* The physical-layer scrambler (EN 302 307-1, clause 5.5.4): two m-sequences x and y, added at two places.
 *
 * A code is named in two ways. Its *Gold* number is how many steps x has taken from its start, and its *root*
 * is what x's register then holds. */
#pragma once

#include <complex.h>
#include <stdint.h>

#include "rx/dvbs2/modcod.h"

enum {
    DVBS2_MAX_GOLD_CODE = 262141,
    DVBS2_ROOT_BITS = 18,
    DVBS2_N_ROOTS = 1 << DVBS2_ROOT_BITS, /* Of which 0 and 2 are no code's. */
    DVBS2_MAX_BODY_SYMBOLS = DVBS2_MAX_FRAME_SYMBOLS - DVBS2_HEADER_SYMBOLS,
};

/* Symbol i after the header, pilots included, is sent multiplied by j to the power quarter_turns[i]. */
typedef struct {
    uint8_t quarter_turns[DVBS2_MAX_BODY_SYMBOLS];
} dvbs2_pl_scrambler;

qcrx_status dvbs2_pl_scrambler_init(dvbs2_pl_scrambler *scrambler, uint32_t gold_code);

/* Scrambles, in place, the symbols that follow a header. */
void dvbs2_pl_scramble(const dvbs2_pl_scrambler *scrambler, float complex *body, size_t n_symbols);

uint32_t dvbs2_root_of_gold(uint32_t gold_code);
bool dvbs2_gold_of_root(uint32_t root, uint32_t *gold_code); /* False if no code has that root. */

/* One symbol's quarter turns under every code: bit b of them is the parity of (root & masks[b]), plus the
 * lowest bit of y[b]. */
typedef struct {
    uint32_t masks[2], y[2];
} scrambling_rule;

scrambling_rule scrambling_rule_first(void);
void scrambling_rule_advance(scrambling_rule *rule, size_t n_symbols);
