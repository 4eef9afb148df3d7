/* The LLRs go through a tile at a time, so that converting, descrambling and summing are each a plain loop.
 */
#include "ldpc_cpu/nr/rate_recovery.h"

#include <string.h>

#include "base/bytes.h"
#include "base/cpu.h"
#include "ldpc/nr/scrambling.h"

enum { TILE_LLRS = 1920, WORD_BITS = 32 }; /* A tile is whole symbols of every size. */

VECTORISED static void widen_llrs(float *restrict values, const void *restrict llr, qcrx_nr_llr_type type,
                                  size_t count)
{
    if (type == QCRX_NR_LLR_FLOAT)
        memcpy(values, llr, count * sizeof(float));
    else if (type == QCRX_NR_LLR_INT16)
        for (size_t i = 0; i < count; i++)
            values[i] = ((const int16_t *)llr)[i];
    else
        for (size_t i = 0; i < count; i++)
            values[i] = ((const int8_t *)llr)[i];
}

/* Returns whether there was a NaN. */
VECTORISED static bool scale_llrs(int32_t *restrict units, const float *restrict values, size_t count,
                                  float factor, float limit)
{
    int any_nan = 0;
    for (size_t i = 0; i < count; i++) {
        any_nan |= isnan(values[i]);
        units[i] = nr_llr_in_sum_units(values[i], factor, limit);
    }
    return any_nan;
}

/* It goes on to the end of a word, for which a tile has room. */
VECTORISED static void descramble_llrs(int32_t *units, size_t count, uint32_t first_llr, uint64_t head)
{
    const nr_gold_jump *jump = nr_gold_jumps() + first_llr / WORD_BITS;
    uint64_t ahead = nr_gold_word(*jump, head);
    for (int32_t *word = units; word < units + count; word += WORD_BITS, ahead >>= WORD_BITS) {
        ahead |= (uint64_t)nr_gold_word(*++jump, head) << WORD_BITS;
        const uint32_t flips = (uint32_t)(ahead >> first_llr % WORD_BITS);
        for (unsigned i = 0; i < WORD_BITS; i++)
            word[i] = flips >> i & 1 ? -word[i] : word[i];
    }
}

/* One bit of each symbol goes to neighbouring positions, but for the ring's end and the filler. */
static void add_bit_of_symbols(int32_t *restrict sums, const int32_t *restrict units,
                               const nr_selection *selection, uint32_t first_symbol, uint32_t n_symbols,
                               uint32_t bit)
{
    const size_t qm = selection->qm;
    for (uint32_t done = 0, n_in_run; done < n_symbols; done += n_in_run) {
        const uint32_t index = nr_ring_index(selection, first_symbol + done, bit);
        const uint32_t end = index < selection->first_filler
                                 ? MIN(selection->first_filler, selection->n_ring_bits)
                                 : selection->n_ring_bits;
        n_in_run = MIN(n_symbols - done, end - index);
        int32_t *run = sums + nr_position_in_ring(selection, index);
        for (size_t i = 0; i < n_in_run; i++)
            run[i] += units[(done + i) * qm + bit];
    }
}

static uint32_t find_nan(const float *values)
{
    uint32_t index = 0;
    while (!isnan(values[index]))
        index++;
    return index;
}

/* Returns the first NaN's place. */
static uint32_t sum_llrs(int32_t *sums, const nr_job *job, const nr_slot *slot)
{
    const qcrx_nr_llr_type type = slot->given.llr_type;
    const uint32_t qm = job->selection.qm, n_llrs = qm * job->selection.n_symbols;
    uint32_t first_nan = NR_NO_NAN;
    float values[TILE_LLRS];
    int32_t units[TILE_LLRS] = {0};
    memset(sums, 0, job->n_positions * sizeof *sums);
    for (uint32_t first = 0; first < n_llrs; first += TILE_LLRS) {
        const uint32_t count = MIN(TILE_LLRS, n_llrs - first);
        widen_llrs(values, (const char *)job->llr + first * nr_llr_bytes(type), type, count);
        if (scale_llrs(units, values, count, nr_llr_factor(slot), job->llr_limit))
            first_nan = MIN(first_nan, job->first_llr + first + find_nan(values));
        if (job->is_scrambled)
            descramble_llrs(units, count, job->first_llr + first, job->gold_head);
        for (uint32_t bit = 0; bit < qm; bit++)
            add_bit_of_symbols(sums, units, &job->selection, first / qm, count / qm, bit);
    }
    return first_nan;
}

/* A word of flips at a time, and so perhaps past the last position; the arrays have room. */
VECTORISED static void combine_llrs(int8_t *restrict llr, const int32_t *restrict sums,
                                    const uint8_t *restrict flips, nr_selection selection,
                                    uint32_t n_positions)
{
    for (uint32_t first = 0; first < n_positions; first += WORD_BITS, llr += WORD_BITS, sums += WORD_BITS) {
        const uint32_t word = (uint32_t)load_be(flips + first / 8, WORD_BITS / 8);
        for (uint32_t i = 0; i < WORD_BITS; i++)
            llr[i] = nr_combined_llr(&selection, first + i, sums[i], llr[i], (int32_t)(word << i) < 0);
    }
}

const int8_t *nr_recover_rate(recovery_space *space, uint32_t *first_nan, const nr_job *job,
                              const nr_slot *slot, const nr_coset *coset)
{
    int8_t *llr = job->page ? job->page->llr : space->llr;
    *first_nan = sum_llrs(space->sums, job, slot);
    memset(llr + job->n_kept, 0, job->n_positions - job->n_kept);
    combine_llrs(llr, space->sums, coset->sent[job->code], job->selection, job->n_positions);
    return llr;
}
