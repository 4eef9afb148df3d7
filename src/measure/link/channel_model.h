/* How a frame's bits become symbols, what the channel does to them, and how they become LLRs.
 *
 * Symbols have mean energy 1 and Gray labels. Those of QPSK and QAM are TS 38.211's, whose even bits make I
 * and whose odd bits make Q. Zeros fill a frame's last symbol. The receiver knows the fades and the noise. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    MODULATION_BPSK,
    MODULATION_QPSK,
    MODULATION_8PSK,
    MODULATION_16QAM,
    MODULATION_64QAM,
    MODULATION_256QAM,
    MODULATION_1024QAM,
} modulation_kind;

typedef enum {
    INTERLEAVER_NONE,
    INTERLEAVER_BLOCK,  /* With S symbols, bit b of symbol s is the frame's bit b S + s, as in TS 38.212. */
    INTERLEAVER_RANDOM, /* Another permutation for each frame. */
} interleaver_kind;

typedef enum { FADING_NONE, FADING_RAYLEIGH } fading_kind;
typedef enum { LLR_EXACT, LLR_MAX_LOG } llr_rule;

#define COHERENCE_WHOLE_FRAME UINT32_MAX

/* All zeros is BPSK in white noise. */
typedef struct {
    modulation_kind modulation;
    interleaver_kind interleaver;
    fading_kind fading;
    uint32_t coherence_symbols; /* So many in a row share a fade. Each frame starts with a new one. */
    llr_rule demapper;
} channel_model;

uint32_t modulation_bits(modulation_kind modulation);
modulation_kind nr_modulation(uint32_t qm); /* In these channels, pi/2-BPSK does as BPSK does. */

size_t channel_symbols(const channel_model *model, size_t n_bits);
float channel_sigma(double esn0_db); /* Of the noise on each axis. */

/* BPSK in white noise, for which neither the interleaver nor the demapper matters. It has a faster path. */
bool channel_is_plain(const channel_model *model);

enum { MAX_PLAN_BITS = 5 };

/* A model worked out for frames of one length. QAM is two parts, I and Q, which are demapped apart as PAM.
 * BPSK and 8PSK are one part. */
typedef struct {
    channel_model model;
    float sigma;
    uint32_t n_bits, n_symbols;
    uint32_t n_index_bits; /* Enough for a bit's place in the frame. */
    uint32_t n_parts, n_part_bits;
    bool is_complex;                                      /* The part spans both axes. */
    float re[1 << MAX_PLAN_BITS], im[1 << MAX_PLAN_BITS]; /* Its points by label, the first bit lowest. */
} channel_plan;

channel_plan channel_plan_make(const channel_model *model, size_t n_bits, float sigma);

#ifdef __cplusplus
}
#endif
