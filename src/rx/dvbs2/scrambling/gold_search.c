#include "rx/dvbs2/scrambling/gold_search.h"

#include <string.h>

#include "base/cpu.h"
#include "rx/dsp/complex_math.h"

enum { BLOCK_TERMS = 2 * DVBS2_PILOT_SYMBOLS };

static const double PROOF_SCORE =
    24; /* There are e^12.5 codes, and Chernoff's bound is loose by e^2 or more. */
static const double MOST_COHERENCE = 0.999;

/* 0 for a block that is silent or not finite. */
static float inverse_energy(const float complex *block)
{
    const float energy = crealf(inner_product(block, block, DVBS2_PILOT_SYMBOLS));
    return isnormal(energy) ? 1 / energy : 0;
}

/* Under a wrong code, this is exponential with mean 1. */
static double score_block(const float complex *block, const uint8_t *quarter_turns)
{
    static const float complex undo[] = {1, -I, -1, I};
    const float scale = inverse_energy(block);
    double complex sum = 0;
    for (size_t i = 0; scale > 0 && i < DVBS2_PILOT_SYMBOLS; i++)
        sum += block[i] * undo[quarter_turns[i]];
    const double coherence = energy_of(sum) * scale / DVBS2_PILOT_SYMBOLS;
    return -(DVBS2_PILOT_SYMBOLS - 1) * log1p(-fmin(coherence, MOST_COHERENCE));
}

bool pilots_prove(const pilot_blocks *pilots, const dvbs2_pl_scrambler *scrambler)
{
    double mean = 0;
    for (size_t i = 0; i < pilots->n_blocks; i++)
        mean += score_block(pilots->symbols[i], scrambler->quarter_turns + pilots->starts[i]) /
                (double)pilots->n_blocks;
    return mean > 1 && (double)pilots->n_blocks * (mean - 1 - log(mean)) >= PROOF_SCORE;
}

/* A part of a block's correlation: `value`, negated under a root if (root & mask) has odd parity. */
typedef struct {
    uint32_t mask;
    float complex value;
} term;

/* With quarter turns b0 + 2 b1, a pilot's I is negative if b0 + b1 is odd, and its Q if b1 is. */
static void list_terms(term *terms, const float complex *block, scrambling_rule rule)
{
    for (size_t i = 0; i < DVBS2_PILOT_SYMBOLS; i++, scrambling_rule_advance(&rule, 1)) {
        *terms++ = (term){rule.masks[0] ^ rule.masks[1], (rule.y[0] ^ rule.y[1]) & 1 ? -block[i] : block[i]};
        *terms++ = (term){rule.masks[1], -I * (rule.y[1] & 1 ? -block[i] : block[i])};
    }
}

static void add_products(float *by_mask, const term *terms, float scale)
{
    for (size_t a = 0; a < BLOCK_TERMS; a++)
        for (size_t b = 0; b < a; b++)
            by_mask[terms[a].mask ^ terms[b].mask] += scale * crealf(terms[a].value * conjf(terms[b].value));
}

VECTORISED static void walsh_hadamard_transform(float *values)
{
    for (size_t span = 1; span < DVBS2_N_ROOTS; span *= 2) {
        for (float *low = values; low < values + DVBS2_N_ROOTS; low += 2 * span) {
#pragma omp simd
            for (size_t i = 0; i < span; i++) {
                const float difference = low[i] - low[i + span];
                low[i] += low[i + span];
                low[i + span] = difference;
            }
        }
    }
}

uint32_t likeliest_root(const pilot_blocks *pilots, float *work_space)
{
    memset(work_space, 0, DVBS2_N_ROOTS * sizeof *work_space);
    scrambling_rule rule = scrambling_rule_first();
    for (size_t i = 0; i < pilots->n_blocks; i++) {
        scrambling_rule_advance(&rule, pilots->starts[i] - (i ? pilots->starts[i - 1] : 0));
        term terms[BLOCK_TERMS];
        list_terms(terms, pilots->symbols[i], rule);
        const float scale = inverse_energy(pilots->symbols[i]);
        if (scale > 0)
            add_products(work_space, terms, scale);
    }
    walsh_hadamard_transform(work_space);
    uint32_t best = 0;
    for (uint32_t root = 1; root < DVBS2_N_ROOTS; root++)
        best = work_space[root] > work_space[best] ? root : best;
    return best;
}
