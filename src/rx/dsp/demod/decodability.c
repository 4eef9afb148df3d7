/* No decoder gets more information out of LLRs than they hold, and their sizes say how much that is. But a
 * tone, impulses or a wavering level make the noise seem worse than it is, and the LLRs too small. So:
 *
 *     if the LLRs claim enough information: decode
 *     find the scale at which they would claim just enough
 *     if the parity checks agree with them far less often than LLRs of that scale promise: do not decode
 *
 * A check that reads a punctured bit says nothing. If all do, as in AR4JA, every codeword is decoded. */
#include "rx/dsp/demod/decodability.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "ldpc/code/code.h"
#include "qcrx/decoder.h"
#include "rx/dsp/lane_math.h"

enum {
    N_SIZES = 1 - INT8_MIN,
    GLANCE_STRIDE = 17, /* Shares no factor with the bits in any symbol. */
    SCALE_HALVINGS = 10,
    CHECKS_AT_ONCE = 512,
    EARLY_SHARE = 4, /* A plain case is closed after one part in so many of the checks. */
};

/* Times R (1 - R), the information by which the claim must fall short of the code rate R: about 0.6 dB. It
 * spares APSK whose rings are misread, and a clean message that has lost only its parity. */
static const float PLAIN_SHORTFALL = 0.2f;
static const float MOST_LOG2_SCALE = 7; /* There, even one step is sure. */
static const float SURE_LOG2_ODDS = 30;
/* What can be decoded lies above capacity, and its checks exceed the promise by about this share. So the more
 * checks there are, the fewer deviations below it make sure. */
static const double DECODABLE_SURPLUS = 0.2, SURE_DEVIATIONS = 4, LEAST_DEVIATIONS = 2;

typedef struct {
    uint32_t n_of_size[N_SIZES], n_bits;
} size_histogram;

TWIN static void count_sizes(size_histogram *sizes, const int8_t *llr, size_t n_bits, size_t stride)
{
    const uint32_t n_counted = (uint32_t)divide_up(n_bits, stride);
    TEAM_ONCE(sizes->n_bits = n_counted);
    TEAM_FOR (size, N_SIZES)
        sizes->n_of_size[size] = 0;
    TEAM_FOR (i, n_counted)
        team_increment(&sizes->n_of_size[abs(llr[i * stride])]);
}

LANE_INLINE float log2_odds(int size, float scale)
{
    return lane_min((float)size * scale * LOG2_E / QCRX_LLR_STEPS_PER_UNIT, SURE_LOG2_ODDS);
}

/* The mean over the bits of one less the binary entropy of each one's chance of being wrong. */
VECTORISED static float claimed_information(const size_histogram *sizes, float scale)
{
    float entropy = 0;
#pragma omp simd reduction(+ : entropy)
    TEAM_FOR (size, N_SIZES) {
        const float odds = log2_odds(size, scale), against = lane_exp2(-odds);
        entropy +=
            (float)(int)sizes->n_of_size[size] * (lane_log2(1 + against) + odds * against / (1 + against));
    }
    return 1 - team_sum(entropy) / (float)sizes->n_bits;
}

TWIN static float scale_that_claims(const size_histogram *sizes, float information)
{
    float low = 0, high = MOST_LOG2_SCALE;
    for (int halving = 0; halving < SCALE_HALVINGS; halving++) {
        const float middle = (low + high) / 2;
        *(claimed_information(sizes, exp2f(middle)) < information ? &low : &high) = middle;
    }
    return exp2f(low);
}

/* A bit's expected sign is tanh(LLR / 2). */
typedef struct {
    const qcrx_code *code;
    const int8_t *llr;
    const float *of_llr; /* By the LLR's byte. */
} soft_signs;

TWIN static void tabulate_signs(float *of_llr, float scale)
{
    TEAM_FOR (byte, UINT8_MAX + 1) {
        const int llr = byte > INT8_MAX ? byte - (UINT8_MAX + 1) : byte;
        const float against = lane_exp2(-log2_odds(abs(llr), scale));
        of_llr[byte] = copysignf((1 - against) / (1 + against), (float)llr);
    }
}

TWIN static void multiply_by_columns(float *restrict products, const soft_signs *signs, uint32_t first_column,
                                     uint32_t count)
{
    const int32_t *sent = signs->code->sent_of_column + first_column;
    TEAM_FOR (i, count)
        products[i] *=
            sent[i] >= 0 ? signs->of_llr[(uint8_t)signs->llr[sent[i]]] : (float)(sent[i] == LDPC_KNOWN_ZERO);
}

/* Sums over checks of the product of their bits' expected signs, and of its square. If the LLRs are right,
 * the two have the same mean, and the second bounds the variance of their difference. */
typedef struct {
    double found, promised;
} agreement;

/* For the checks from `first_check` on, of the block row whose circulants lie from `first` up to `end`.
 * It misreads the one check of DVB's thousands that lacks an edge. */
TWIN static void add_checks(agreement *sums, const soft_signs *signs, uint32_t first, uint32_t end,
                            uint32_t first_check)
{
    const qcrx_code *code = signs->code;
    const uint32_t count = MIN(code->z - first_check, (uint32_t)CHECKS_AT_ONCE);
    TEAM_LOCAL float products[CHECKS_AT_ONCE];
    TEAM_FOR (i, count)
        products[i] = 1;
    for (const ldpc_circulant *edge = code->circulants + first; edge < code->circulants + end; edge++) {
        const uint32_t start = circulant_column(first_check, edge->shift, code->z);
        const uint32_t n_unwrapped = MIN(code->z - start, count);
        const uint32_t block = edge->column * code->z;
        multiply_by_columns(products, signs, block + start, n_unwrapped);
        multiply_by_columns(products + n_unwrapped, signs, block, count - n_unwrapped);
    }
    float found = 0, promised = 0;
    TEAM_FOR (i, count) {
        found += products[i];
        promised += products[i] * products[i];
    }
    *sums = (agreement){sums->found + team_sum(found), sums->promised + team_sum(promised)};
}

TWIN static bool falls_short(agreement sums, double n_deviations)
{
    return sums.found < sums.promised - n_deviations * sqrt(sums.promised);
}

TWIN static bool checks_refute(const qcrx_code *code, const int8_t *llr, float scale)
{
    TEAM_LOCAL float of_llr[UINT8_MAX + 1];
    tabulate_signs(of_llr, scale);
    const soft_signs signs = {code, llr, of_llr};
    agreement sums = {0};
    for (uint32_t first = 0, end = 0; first < code->n_circulants; first = end) {
        while (end < code->n_circulants && code->circulants[end].row == code->circulants[first].row)
            end++;
        for (uint32_t check = 0; check < code->z; check += CHECKS_AT_ONCE)
            add_checks(&sums, &signs, first, end, check);
        if (end >= code->n_circulants / EARLY_SHARE && falls_short(sums, SURE_DEVIATIONS))
            return true;
    }
    return falls_short(sums,
                       fmax(SURE_DEVIATIONS - DECODABLE_SURPLUS * sqrt(sums.promised), LEAST_DEVIATIONS));
}

TWIN bool is_undecodable(const qcrx_code *code, const int8_t *llr)
{
    const float rate = (float)code->k / (float)code->n_sent;
    const float needed = rate - PLAIN_SHORTFALL * rate * (1 - rate);
    TEAM_LOCAL size_histogram sizes;
    count_sizes(&sizes, llr, code->n_sent, GLANCE_STRIDE); /* All that most codewords cost. */
    if (claimed_information(&sizes, 1) >= needed)
        return false;
    count_sizes(&sizes, llr, code->n_sent, 1);
    if (claimed_information(&sizes, 1) >= needed)
        return false;
    if ((float)(sizes.n_bits - sizes.n_of_size[0]) < needed * (float)sizes.n_bits)
        return true; /* Too much is erased for any scale. */
    return checks_refute(code, llr, scale_that_claims(&sizes, rate));
}
