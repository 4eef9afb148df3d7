/* A caller's slot, checked and copied. From here on a lone code block is a transport block like any other. */
#pragma once

#include "ldpc/nr/harq.h"
#include "ldpc/nr/job.h"

typedef struct {
    size_t index; /* In the caller's slot, as its result is. */
    qcrx_nr_layout layout;
    qcrx_nr_format format; /* For a lone code block: its E as G, its K' as A, qm, and one layer. */
    qcrx_nr_crc crc;       /* Each code block's. */
    qcrx_nr_harq harq;
    qcrx_nr_result *code_block_results;

    const void *llr; /* A back end may point these two at its own copies. */
    uint8_t *output;
    uint8_t *copy_output_to; /* The back end's own. */

    harq_buffer *buffer; /* NULL without HARQ. */
    uint32_t first_job;
} nr_block;

/* A slot in flight, or one part of a slot that is too large for that. */
typedef struct {
    qcrx_nr_slot given; /* With its scale and iterations filled in. Its blocks may be gone. */
    nr_block *blocks;
    size_t n_blocks;
    size_t n_llrs, n_harq_pages;
    uint32_t n_jobs;
    nr_job *jobs;
    nr_outcome *outcomes;
} nr_slot;

/* Of a call, as qcrx/nr.h states them. */
enum { NR_DEFAULT_CODE_BLOCKS = 512, NR_MAX_CODE_BLOCKS = 1 << 13, NR_LLRS_PER_CODE_BLOCK = 1 << 14 };

typedef struct {
    size_t max_jobs, max_llrs, max_harq_pages;
} nr_slot_limits;

qcrx_status nr_slot_read(qcrx_nr_slot *slot, const qcrx_nr_slot *given, const qcrx_decoder_options *options);

static inline size_t nr_blocks_in(const qcrx_nr_slot *slot)
{
    return slot->n_transport_blocks + slot->n_code_blocks;
}

static inline size_t nr_llr_bytes(qcrx_nr_llr_type type)
{
    return type == QCRX_NR_LLR_INT8    ? sizeof(int8_t)
           : type == QCRX_NR_LLR_INT16 ? sizeof(int16_t)
                                       : sizeof(float);
}

/* What turns one of the slot's values into units of the sum. */
static inline float nr_llr_factor(const nr_slot *slot)
{
    return slot->given.llr_scale * QCRX_LLR_STEPS_PER_UNIT * NR_SUM_UNITS_PER_STEP;
}

/* Takes the given blocks from `first` on. If `may_stop_short`, it ends before the first that would pass a
 * limit, unless that is its only one. */
qcrx_status nr_slot_take_blocks(nr_slot *slot, const qcrx_nr_slot *given, size_t first,
                                const nr_slot_limits *limits, bool may_stop_short);

/* Puts the block's name before qcrx_last_error, and returns `status`. */
qcrx_status nr_blame_block(const nr_slot *slot, size_t index, qcrx_status status);
