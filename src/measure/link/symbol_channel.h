/* A tile of a frame's symbols, from their bits to their LLRs. The host and the card share it, so they draw
 * alike. The loops over a tile's symbols are the innermost, for the host's SIMD lanes.
 *
 *     for each symbol: y = |h| point[label] + sigma n
 *         for each label: metric = -|y - |h| point[label]|^2 / (2 sigma^2)
 *         for each bit: LLR = log(sum of exp(metric) where it is 0 / the same where it is 1)
 *
 * Max-log keeps only the largest term of each sum. A receiver that knows the fade h turns its phase back,
 * which leaves the noise as it was, so only |h| is drawn. */
#pragma once

#include <float.h>

#include "base/arith.h"
#include "base/lane_functions.h"
#include "base/random.h"
#include "measure/link/channel_model.h"
#include "qcrx/decoder.h"

#ifdef __CUDACC__
enum { TILE_SYMBOLS = RANDOM_BLOCK_WORDS / 2 };
#else
enum { TILE_SYMBOLS = 64 };
#endif

/* In a frame's random sequence, symbol s gets Gaussians 2 s and 2 s + 1, and these lie beyond them. */
#define FIRST_FADE_BLOCK 0x80000000U
#define PERMUTATION_BLOCK 0xFFFFFFFFU

#define EACH_SYMBOL(i) for (uint32_t i = 0; (i) < TILE_SYMBOLS; (i)++) // NOLINT(bugprone-macro-parentheses)

/* The constant bound lets the card unroll the loop, and keep what it indexes in registers. */
#define EACH_BIT(bit, plan) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                 \
    for (uint32_t bit = 0; (bit) < MAX_PLAN_BITS; (bit)++)                                                   \
        if ((bit) < (plan)->n_part_bits)

typedef struct {
    float noise[2 * TILE_SYMBOLS], gain[TILE_SYMBOLS];
    /* The rest is for one part of the symbols at a time. */
    uint32_t place[MAX_PLAN_BITS][TILE_SYMBOLS]; /* In the frame; past its end for padding. */
    float re[TILE_SYMBOLS], im[TILE_SYMBOLS];    /* As received. */
    float zero[MAX_PLAN_BITS][TILE_SYMBOLS];     /* log2 of the likelihood that a bit is 0, */
    float one[MAX_PLAN_BITS][TILE_SYMBOLS];      /* and that it is 1. */
} symbol_tile;

LANE_INLINE void draw_noise(symbol_tile *tile, random_sequence sequence, uint32_t first_symbol)
{
    const uint32_t block = 2 * first_symbol / RANDOM_BLOCK_WORDS;
#ifdef __CUDACC__
    const random_normals normals = random_normal_block(sequence, block);
    memcpy(tile->noise, normals.value, sizeof tile->noise);
#else
    random_fill_normals_at(tile->noise, COUNT_OF(tile->noise), sequence, block);
#endif
}

/* In Rayleigh fading, |h|^2 is exponential with mean 1. */
LANE_INLINE void draw_fades(symbol_tile *tile, const channel_model *model, random_sequence sequence,
                            uint32_t first_symbol)
{
    if (model->fading == FADING_NONE) {
        EACH_SYMBOL (i)
            tile->gain[i] = 1;
        return;
    }
    uint32_t fade[TILE_SYMBOLS];
    EACH_SYMBOL (i)
        fade[i] = (first_symbol + i) / model->coherence_symbols;
    EACH_SYMBOL (i) {
        const float uniform = random_uniform(random_block(sequence, FIRST_FADE_BLOCK + fade[i]).word[0]);
        tile->gain[i] = sqrtf(fabsf(LN_2 * lane_log2(uniform)));
    }
}

/* A keyed permutation of the numbers of n_index_bits: each step of a round can be undone. */
LANE_INLINE uint32_t mix_index(uint32_t index, const channel_plan *plan, const random_words *keys)
{
    const uint32_t odd_multiplier = 0x9E3779B1, mask = UINT32_MAX >> (32 - plan->n_index_bits);
    for (int round = 0; round < RANDOM_BLOCK_WORDS; round++) {
        index = (index + keys->word[round]) * odd_multiplier & mask;
        index ^= index >> (plan->n_index_bits + 1) / 2;
    }
    return index;
}

/* Cycle walking narrows that permutation to the frame's bits. Padding stays where it is. */
LANE_INLINE void permute_places(uint32_t *__restrict place, const channel_plan *plan,
                                const random_words *keys)
{
    uint32_t walks[TILE_SYMBOLS];
    EACH_SYMBOL (i)
        walks[i] = place[i] < plan->n_bits;
    for (uint32_t any_walks = 1; any_walks;) {
        any_walks = 0;
        EACH_SYMBOL (i) {
            const uint32_t mixed = mix_index(place[i], plan, keys);
            place[i] = walks[i] ? mixed : place[i];
            walks[i] &= mixed >= plan->n_bits;
            any_walks |= walks[i];
        }
    }
}

LANE_INLINE void find_places(symbol_tile *tile, const channel_plan *plan, random_sequence sequence,
                             uint32_t first_symbol, uint32_t part)
{
    const bool is_block = plan->model.interleaver == INTERLEAVER_BLOCK;
    const uint32_t symbol_step = is_block ? 1 : plan->n_parts * plan->n_part_bits;
    const uint32_t bit_step = is_block ? plan->n_symbols : 1;
    EACH_BIT (bit, plan)
        EACH_SYMBOL (i) {
            const uint32_t place = (first_symbol + i) * symbol_step + (bit * plan->n_parts + part) * bit_step;
            tile->place[bit][i] = first_symbol + i < plan->n_symbols ? place : plan->n_bits;
        }
    if (plan->model.interleaver == INTERLEAVER_RANDOM) {
        const random_words keys = random_block(sequence, PERMUTATION_BLOCK);
        EACH_BIT (bit, plan)
            permute_places(tile->place[bit], plan, &keys);
    }
}

LANE_INLINE void receive_part(symbol_tile *tile, const channel_plan *plan, const uint8_t *sent, uint32_t part)
{
    uint32_t label[TILE_SYMBOLS] = {0};
    EACH_BIT (bit, plan)
        EACH_SYMBOL (i)
            if (tile->place[bit][i] < plan->n_bits)
                label[i] |= get_bit(sent, tile->place[bit][i]) << bit;
    const float other_axis_sigma = plan->is_complex ? plan->sigma : 0;
    EACH_SYMBOL (i) {
        const float noise_i = tile->noise[2 * i], noise_q = tile->noise[2 * i + 1];
        tile->re[i] = tile->gain[i] * plan->re[label[i]] + plan->sigma * (part == 0 ? noise_i : noise_q);
        tile->im[i] = tile->gain[i] * plan->im[label[i]] + other_axis_sigma * noise_q;
    }
}

/* In powers of 2. */
LANE_INLINE void find_metrics(float metric[TILE_SYMBOLS], const symbol_tile *tile, const channel_plan *plan,
                              uint32_t label)
{
    const float scale = -LOG2_E / (2 * plan->sigma * plan->sigma);
    EACH_SYMBOL (i) {
        const float re = tile->re[i] - tile->gain[i] * plan->re[label];
        const float im = tile->im[i] - tile->gain[i] * plan->im[label];
        metric[i] = scale * (re * re + im * im);
    }
}

LANE_INLINE void demap_max_log(symbol_tile *tile, const channel_plan *plan)
{
    EACH_BIT (bit, plan)
        EACH_SYMBOL (i)
            tile->zero[bit][i] = tile->one[bit][i] = -FLT_MAX;
    for (uint32_t label = 0; label < 1U << plan->n_part_bits; label++) {
        float metric[TILE_SYMBOLS];
        find_metrics(metric, tile, plan, label);
        EACH_BIT (bit, plan) {
            if (label >> bit & 1)
                EACH_SYMBOL (i)
                    tile->one[bit][i] = lane_max(tile->one[bit][i], metric[i]);
            else
                EACH_SYMBOL (i)
                    tile->zero[bit][i] = lane_max(tile->zero[bit][i], metric[i]);
        }
    }
}

/* Follows max-log, whose best metric keeps the sums in range. Sums at the floor saturate anyway. */
LANE_INLINE void demap_exact(symbol_tile *tile, const channel_plan *plan)
{
    const float floor_log2 = -100;
    float best[TILE_SYMBOLS];
    EACH_SYMBOL (i)
        best[i] = lane_max(tile->zero[0][i], tile->one[0][i]);
    EACH_BIT (bit, plan)
        EACH_SYMBOL (i)
            tile->zero[bit][i] = tile->one[bit][i] = 0;
    for (uint32_t label = 0; label < 1U << plan->n_part_bits; label++) {
        float term[TILE_SYMBOLS];
        find_metrics(term, tile, plan, label);
        EACH_SYMBOL (i)
            term[i] = lane_exp2(lane_max(term[i] - best[i], floor_log2));
        EACH_BIT (bit, plan) {
            if (label >> bit & 1)
                EACH_SYMBOL (i)
                    tile->one[bit][i] += term[i];
            else
                EACH_SYMBOL (i)
                    tile->zero[bit][i] += term[i];
        }
    }
    EACH_BIT (bit, plan)
        EACH_SYMBOL (i) {
            tile->zero[bit][i] = lane_log2(tile->zero[bit][i]);
            tile->one[bit][i] = lane_log2(tile->one[bit][i]);
        }
}

LANE_INLINE void store_llr(int8_t *llr, const symbol_tile *tile, const channel_plan *plan)
{
    const uint32_t n_bits = plan->n_bits;
    EACH_BIT (bit, plan) {
        int32_t rounded[TILE_SYMBOLS];
        EACH_SYMBOL (i) {
            const float steps = (tile->zero[bit][i] - tile->one[bit][i]) * (LN_2 * QCRX_LLR_STEPS_PER_UNIT);
            rounded[i] = (int32_t)lane_round(lane_max(lane_min(steps, INT8_MAX), -INT8_MAX));
        }
        EACH_SYMBOL (i)
            if (tile->place[bit][i] < n_bits)
                llr[tile->place[bit][i]] = (int8_t)rounded[i];
    }
}

/* `llr` and `sent` are the whole frame's. `first_symbol` is a multiple of TILE_SYMBOLS. */
LANE_INLINE void send_tile(int8_t *llr, const uint8_t *sent, const channel_plan *plan,
                           random_sequence sequence, uint32_t first_symbol)
{
    symbol_tile tile;
    draw_noise(&tile, sequence, first_symbol);
    draw_fades(&tile, &plan->model, sequence, first_symbol);
    for (uint32_t part = 0; part < plan->n_parts; part++) {
        find_places(&tile, plan, sequence, first_symbol, part);
        receive_part(&tile, plan, sent, part);
        demap_max_log(&tile, plan);
        if (plan->model.demapper == LLR_EXACT && plan->n_part_bits > 1)
            demap_exact(&tile, plan);
        store_llr(llr, &tile, plan);
    }
}
