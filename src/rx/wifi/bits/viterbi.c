/* The butterflies work in place, so that a state's six bits move round its index instead of its score moving:
 * step j of a block overwrites bit j, the oldest, with the newest. After a block of six steps, an index is
 * that block's six bits. Steps whose bit picks the vector need no shuffle.
 *
 * No decisions are stored. A score's low six bits hold the state in which its path entered the block, and
 * taking the larger score carries them along. So the traceback goes a block at a time.
 *
 * All is exact, in integers, so every instruction set gives the same bits. */
#include "rx/wifi/bits/viterbi.h"

#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "base/cpu.h"
#include "base/lane_functions.h"

#if defined(__x86_64__) && !defined(QCRX_SANITIZED)
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
enum { N_LANES = 8 };
#else
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
enum { N_LANES = 4 };
#endif

typedef int32_t lanes __attribute__((vector_size(N_LANES * sizeof(int32_t))));

enum {
    N_VECTORS = VITERBI_STATES / N_LANES,
    ORIGIN_MASK = VITERBI_STATES - 1,
    BLOCK_LLRS = 2 * VITERBI_BLOCK_BITS,
    UNREACHED = -(1 << 24),
    /* Paths have merged 192 bits back, even at rate 5/6. */
    TRACEBACK_BLOCKS = 32,
    WRITTEN_BLOCKS = VITERBI_KEPT_BLOCKS - TRACEBACK_BLOCKS,
    GROUP_BLOCKS = 4,
    GROUP_BYTES = 3,
};

/* Bit k stands for a delay of k. Both generators also tap the delays 0 and 6. */
enum { FIRST_TAPS = 1 << 2 | 1 << 3 | 1 << 5, SECOND_TAPS = 1 << 1 | 1 << 2 | 1 << 3 };

/* -1 if the taps' sum is 1 at this index and step, else 0. */
LANE_INLINE int32_t tap_mask(unsigned taps, unsigned index, unsigned step)
{
    unsigned sum = 0;
#pragma GCC unroll 6
    for (unsigned delay = 1; delay < VITERBI_BLOCK_BITS; delay++)
        sum ^= taps >> delay & index >> (step + VITERBI_BLOCK_BITS - delay) % VITERBI_BLOCK_BITS;
    return -(int32_t)(sum & 1);
}

/* A path that keeps its index gains the branch metric. The one from the index that differs in bit `step` sent
 * the opposite pair of bits, and loses it. */
LANE_INLINE void add_compare_select(lanes scores[N_VECTORS], const int32_t llr[2], unsigned step)
{
#define FIRST_MASK(i) tap_mask(FIRST_TAPS, i, step)
#define SECOND_MASK(i) tap_mask(SECOND_TAPS, i, step)
#define PARTNER(i) others[(i) ^ (1U << step) % N_LANES]
    const lanes first_masks = {EACH_LANE(FIRST_MASK)}, second_masks = {EACH_LANE(SECOND_MASK)};
    const lanes first = (llr[0] ^ first_masks) - first_masks, second = (llr[1] ^ second_masks) - second_masks;
    const lanes sum = first + second, difference = first - second;
    lanes before[N_VECTORS];
#pragma GCC unroll 16
    for (unsigned v = 0; v < N_VECTORS; v++)
        before[v] = scores[v];
#pragma GCC unroll 16
    for (unsigned v = 0; v < N_VECTORS; v++) {
        const lanes others = before[v ^ (1U << step) / N_LANES], partners = {EACH_LANE(PARTNER)};
        const lanes metric = FIRST_MASK(v * N_LANES) == SECOND_MASK(v * N_LANES) ? sum : difference;
        const lanes kept = FIRST_MASK(v * N_LANES) ? before[v] - metric : before[v] + metric;
        const lanes crossed = FIRST_MASK(v * N_LANES) ? partners + metric : partners - metric;
#if __has_builtin(__builtin_elementwise_max)
        scores[v] = __builtin_elementwise_max(kept, crossed);
#else
        lanes best;
#pragma GCC unroll 1 /* It is vectorised only while it is a loop. */
        for (unsigned i = 0; i < N_LANES; i++)
            best[i] = MAX(kept[i], crossed[i]);
        scores[v] = best;
#endif
    }
}

LANE_INLINE void run_block(lanes scores[N_VECTORS], const int32_t llr[BLOCK_LLRS], size_t n_steps)
{
#define INDEX(i) (int32_t)(v * N_LANES + (i))
#pragma GCC unroll 16
    for (unsigned v = 0; v < N_VECTORS; v++)
        scores[v] = (scores[v] & ~ORIGIN_MASK) | (lanes){EACH_LANE(INDEX)};
#pragma GCC unroll 6
    for (unsigned step = 0; step < VITERBI_BLOCK_BITS; step++)
        if (step < n_steps)
            add_compare_select(scores, &llr[2 * (size_t)step], step);
}

/* Goes on from the scores `before`, and fills a row of `after` for each block, whole or not. */
VECTORISED static void run_trellis(const int32_t *before, const int8_t *llr, size_t n_bits,
                                   int32_t (*after)[VITERBI_STATES])
{
    int32_t scaled[VITERBI_KEPT_BLOCKS * BLOCK_LLRS];
    for (size_t i = 0; i < 2 * n_bits; i++)
        scaled[i] = llr[i] * VITERBI_STATES;
    lanes scores[N_VECTORS];
#pragma GCC unroll 16
    for (size_t v = 0; v < N_VECTORS; v++) {
        lanes loaded;
        memcpy(&loaded, before + v * N_LANES, sizeof loaded);
        scores[v] = loaded - before[0] / VITERBI_STATES * VITERBI_STATES; /* So that none overflows. */
    }
    for (size_t bit = 0; bit < n_bits; bit += VITERBI_BLOCK_BITS, after++) {
        run_block(scores, scaled + 2 * bit, n_bits - bit);
#pragma GCC unroll 16
        for (size_t v = 0; v < N_VECTORS; v++) {
            const lanes stored = scores[v];
            memcpy(*after + v * N_LANES, &stored, sizeof stored);
        }
    }
}

static size_t count_blocks(const viterbi *decoder)
{
    return divide_up(decoder->n_bits, VITERBI_BLOCK_BITS);
}

static const int32_t *latest_scores(const viterbi *decoder)
{
    return decoder->scores[(count_blocks(decoder) + VITERBI_KEPT_BLOCKS - 1) % VITERBI_KEPT_BLOCKS];
}

static unsigned best_state(const int32_t *scores)
{
    int32_t best = INT32_MIN;
    for (int32_t state = 0; state < VITERBI_STATES; state++)
        best = MAX(best, (scores[state] & ~ORIGIN_MASK) | state);
    return best & ORIGIN_MASK;
}

/* Follows the path that ends in `state`, and writes the first `n_bytes` that are not written yet. */
static void trace_back(viterbi *decoder, unsigned state, size_t n_bytes)
{
    uint32_t groups[VITERBI_KEPT_BLOCKS / GROUP_BLOCKS] = {0};
    for (size_t i = count_blocks(decoder) - decoder->n_written_blocks; i-- > 0;) {
        groups[i / GROUP_BLOCKS] |= state << i % GROUP_BLOCKS * VITERBI_BLOCK_BITS;
        state = decoder->scores[(decoder->n_written_blocks + i) % VITERBI_KEPT_BLOCKS][state] & ORIGIN_MASK;
    }
    uint8_t bytes[COUNT_OF(groups) * GROUP_BYTES];
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        store_le(bytes + i * GROUP_BYTES, groups[i], GROUP_BYTES);
    memcpy(decoder->bytes + decoder->n_written_blocks / GROUP_BLOCKS * GROUP_BYTES, bytes, n_bytes);
}

void viterbi_start(viterbi *decoder, uint8_t *bytes)
{
    decoder->n_bits = decoder->n_written_blocks = 0;
    decoder->bytes = bytes;
    for (size_t state = 0; state < VITERBI_STATES; state++)
        decoder->scores[VITERBI_KEPT_BLOCKS - 1][state] = state == 0 ? 0 : UNREACHED;
}

void viterbi_add(viterbi *decoder, const int8_t *llr, size_t n_bits)
{
    while (n_bits > 0) {
        const size_t n_blocks = count_blocks(decoder), row = n_blocks % VITERBI_KEPT_BLOCKS;
        if (n_blocks - decoder->n_written_blocks == VITERBI_KEPT_BLOCKS) {
            trace_back(decoder, best_state(latest_scores(decoder)), WRITTEN_BLOCKS * VITERBI_BLOCK_BITS / 8);
            decoder->n_written_blocks += WRITTEN_BLOCKS;
        }
        const size_t n_free_rows = VITERBI_KEPT_BLOCKS - MAX(row, n_blocks - decoder->n_written_blocks);
        const size_t n_taken = MIN(n_bits, n_free_rows * VITERBI_BLOCK_BITS);
        run_trellis(latest_scores(decoder), llr, n_taken, &decoder->scores[row]);
        decoder->n_bits += n_taken;
        llr += 2 * n_taken;
        n_bits -= n_taken;
    }
}

void viterbi_finish(viterbi *decoder)
{
    trace_back(decoder, 0, bytes_for_bits(decoder->n_bits - decoder->n_written_blocks * VITERBI_BLOCK_BITS));
}
