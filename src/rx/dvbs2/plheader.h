/* The known parts of a PLFRAME: its header, its pilots and its scrambling (EN 302 307-1, clause 5.5). */
#pragma once

#include <complex.h>
#include <math.h>
#include <stdint.h>

#include "rx/dvbs2/header_score.h"
#include "rx/dvbs2/modcod.h"

enum {
    DVBS2_MAX_GOLD_CODE = 262141,
    DVBS2_MAX_BODY_SYMBOLS = DVBS2_MAX_FRAME_SYMBOLS - DVBS2_HEADER_SYMBOLS,
};

/* Bits are sent from the highest down. */
#define DVBS2_SOF_BITS UINT32_C(0x18D2E82)
#define DVBS2_PLS_SCRAMBLING_BITS UINT64_C(0x719D83C953422DFA)

/* A pilot, and a dummy frame's every symbol, before scrambling. */
#define DVBS2_PILOT ((float)M_SQRT1_2 * (1.0f + I))

uint64_t dvbs2_pls_bits(unsigned pls); /* Coded and scrambled. */
void dvbs2_header_symbols(float complex symbols[DVBS2_HEADER_SYMBOLS], unsigned pls);

/* Symbol i after the header, pilots included, is sent multiplied by j to the power quarter_turns[i]. */
typedef struct {
    uint8_t quarter_turns[DVBS2_MAX_BODY_SYMBOLS];
} dvbs2_pl_scrambler;

qcrx_status dvbs2_pl_scrambler_init(dvbs2_pl_scrambler *scrambler, uint32_t gold_code);

/* Scrambles, in place, the symbols that follow a header. */
void dvbs2_pl_scramble(const dvbs2_pl_scrambler *scrambler, float complex *body, size_t n_symbols);
