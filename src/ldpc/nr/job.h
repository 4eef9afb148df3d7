/* One code block's way through a back end: rate recovery, decoding and the CRCs. Plain data and arithmetic
 * that C and nvcc both read, so that the back ends give their decoders the same LLRs. */
#pragma once

#include <math.h>

#include "ldpc/nr/rate_matching.h"

enum {
    NR_MAX_POSITIONS = 66 * 384,
    NR_MAX_MESSAGE_BYTES = 22 * 384 / 8,
    NR_SUM_UNITS_PER_STEP = 32, /* LLRs are summed more finely than the decoder takes them. */
    NR_SURE_STEPS = 127,
};

/* What a HARQ buffer keeps of one code block. */
typedef struct {
    int8_t llr[NR_MAX_POSITIONS];
    uint8_t message[NR_MAX_MESSAGE_BYTES]; /* Once it has passed. */
} nr_page;

typedef struct {
    const void *llr; /* Its own first. */
    uint8_t *output; /* Its transport block's first byte. */
    nr_page *page;   /* NULL without HARQ. */
    uint64_t gold_head;
    nr_selection selection;
    uint32_t first_llr;   /* Counted in its transport block. */
    float llr_limit;      /* In units of the sum: no sum of its repeats can overflow. */
    uint32_t n_kept;      /* The positions that the page holds already, */
    uint32_t n_positions; /* and those that the decoder gets. 0 if the block passed before. */

    /* The code blocks of a transport block, less their own CRCs, make its *stream*: the payload, then its
     * CRC. A lone code block is a stream by itself. */
    uint32_t first_stream_bit, n_stream_bits;
    uint32_t n_output_bits;             /* Of the stream's. */
    uint16_t n_block_bits, n_data_bits; /* With and without the CRC that is not in the stream. */

    uint8_t code, n_rows, crc, is_scrambled;
    uint32_t frame, llr_at, message_at; /* The back end's own: its place in a batch. */
} nr_job;

typedef struct {
    uint32_t stream_crc; /* Its part of the stream's CRC24A. The XOR of all parts is 0 if that holds. */
    uint32_t first_nan;  /* Counted in its transport block; NR_NO_NAN if there is none. */
    uint16_t n_iterations;
    uint8_t parity_ok, ok;
} nr_outcome;

#define NR_NO_NAN UINT32_MAX

/* `factor` is the slot's scale in units of the sum. A NaN gives 0. */
HOST_DEVICE int32_t nr_llr_in_sum_units(float value, float factor, float limit)
{
    const float scaled = value == value ? value * factor : 0;
    return (int32_t)rintf(MAX(MIN(scaled, limit), -limit));
}

/* The decoder's LLR at a position, from this transmission's sum there and what the page kept. This is the
 * only place that clips. `is_flipped` is the bit of coset.h's codeword. */
HOST_DEVICE int8_t nr_combined_llr(const nr_selection *selection, uint32_t position, int32_t sum,
                                   int32_t kept, bool is_flipped)
{
    const int32_t magnitude =
        (int32_t)(((uint32_t)(sum < 0 ? -sum : sum) + NR_SUM_UNITS_PER_STEP / 2) / NR_SUM_UNITS_PER_STEP);
    const int32_t steps = kept + ((sum < 0) != is_flipped ? -magnitude : magnitude);
    const bool is_filler = position - selection->first_filler < selection->n_filler_bits;
    const int32_t clipped = MAX(MIN(steps, (int32_t)NR_SURE_STEPS), -NR_SURE_STEPS);
    return (int8_t)(is_filler ? (is_flipped ? -NR_SURE_STEPS : NR_SURE_STEPS) : clipped);
}

/* `is_blank` says that the decoder gave nothing but zeros, as it does when it has nothing to go on. */
HOST_DEVICE bool nr_block_is_good(qcrx_nr_crc crc, uint32_t remainder, bool parity_ok, bool is_blank)
{
    return !is_blank && (crc == QCRX_NR_CRC_NONE ? parity_ok : remainder == 0);
}
