/* The known parts of a PLFRAME: its header, its pilots and its scrambling (EN 302 307-1, clause 5.5). */
#pragma once

#include <complex.h>
#include <math.h>
#include <stdint.h>

#include "rx/dvbs2/header_score.h"
#include "rx/dvbs2/scrambling/sequence.h"

/* Bits are sent from the highest down. */
#define DVBS2_SOF_BITS UINT32_C(0x18D2E82)
#define DVBS2_PLS_SCRAMBLING_BITS UINT64_C(0x719D83C953422DFA)

/* A pilot, and a dummy frame's every symbol, before scrambling. */
#define DVBS2_PILOT ((float)M_SQRT1_2 * (1.0f + I))

uint64_t dvbs2_pls_bits(unsigned pls); /* Coded and scrambled. */
void dvbs2_header_symbols(float complex symbols[DVBS2_HEADER_SYMBOLS], unsigned pls);
