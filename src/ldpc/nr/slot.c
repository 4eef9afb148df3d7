#include "ldpc/nr/slot.h"

#include <float.h>

#include "base/error.h"
#include "base/sized_struct.h"
#include "ldpc/decoder_options.h"
#include "ldpc/nr/crc.h"
#include "ldpc/nr/layout.h"

static const float largest_scale = FLT_MAX / QCRX_LLR_STEPS_PER_UNIT / NR_SUM_UNITS_PER_STEP;

static qcrx_status check_memory(const char *name, qcrx_memory memory, const qcrx_decoder_options *options)
{
    if ((unsigned)memory > QCRX_MEMORY_DEVICE)
        return FAIL(QCRX_ERR_ARGUMENT, "%s is %u, neither host nor device", name, memory);
    if (memory == QCRX_MEMORY_DEVICE && options->backend == QCRX_BACKEND_CPU)
        return FAIL(QCRX_ERR_ARGUMENT, "%s is the device's, but this decoder runs on the CPU", name);
    return QCRX_OK;
}

qcrx_status nr_slot_read(qcrx_nr_slot *slot, const qcrx_nr_slot *given, const qcrx_decoder_options *options)
{
    TRY(read_sized_struct(slot, sizeof *slot, BYTES_THROUGH(qcrx_nr_slot, stream), given, "qcrx_nr_slot"));
    if ((slot->n_transport_blocks > 0 && !slot->transport_blocks) ||
        (slot->n_code_blocks > 0 && !slot->code_blocks))
        return FAIL(QCRX_ERR_ARGUMENT, "the slot counts blocks, but their array is NULL");
    if (nr_blocks_in(slot) > 0 && !slot->results)
        return FAIL(QCRX_ERR_ARGUMENT, "a slot needs results");
    if ((unsigned)slot->llr_type > QCRX_NR_LLR_FLOAT)
        return FAIL(QCRX_ERR_ARGUMENT, "llr_type is %u, not int8, int16 or float", slot->llr_type);
    if (!(slot->llr_scale >= 0 && slot->llr_scale <= largest_scale))
        return FAIL(QCRX_ERR_ARGUMENT, "llr_scale is %g, not from 0 to %g", slot->llr_scale, largest_scale);
    if (slot->reserved)
        return FAIL(QCRX_ERR_ARGUMENT, "the slot's reserved field is %u, not 0", slot->reserved);
    TRY(check_memory("llr_memory", slot->llr_memory, options));
    TRY(check_memory("output_memory", slot->output_memory, options));
    if (slot->llr_scale == 0)
        slot->llr_scale = slot->llr_type == QCRX_NR_LLR_FLOAT ? 1 : 1.0f / QCRX_LLR_STEPS_PER_UNIT;
    return ldpc_settle_iterations(&slot->max_iterations, options);
}

qcrx_status nr_blame_block(const nr_slot *slot, size_t index, qcrx_status status)
{
    const size_t n_transport_blocks = slot->given.n_transport_blocks;
    return index < n_transport_blocks
               ? FAIL(status, "transport block %zu: %s", index, qcrx_last_error())
               : FAIL(status, "code block %zu: %s", index - n_transport_blocks, qcrx_last_error());
}

/* An array's elements are as long as those of the caller's release, which the first one tells. */
static const void *element_of(const void *array, size_t index)
{
    return (const char *)array + index * *(const size_t *)array;
}

static qcrx_status read_transport_block(nr_block *block, const qcrx_nr_transport_block *given)
{
    qcrx_nr_transport_block own;
    TRY(read_sized_struct(&own, sizeof own, BYTES_THROUGH(qcrx_nr_transport_block, code_block_results), given,
                          "qcrx_nr_transport_block"));
    if (!own.format)
        return FAIL(QCRX_ERR_ARGUMENT, "its format is NULL");
    TRY(nr_read_format(&block->format, &block->layout, own.format));
    block->crc = nr_code_block_crc(&block->layout);
    block->harq = own.harq;
    block->code_block_results = own.code_block_results;
    block->llr = own.llr;
    block->output = own.payload;
    return QCRX_OK;
}

static qcrx_status read_code_block(nr_block *block, const qcrx_nr_code_block *given)
{
    qcrx_nr_code_block own;
    TRY(nr_read_code_block(&own, &block->layout, given));
    block->format = (qcrx_nr_format){.tb_size_bits = block->layout.n_block_bits,
                                     .n_sent_bits = own.n_sent_bits,
                                     .qm = own.qm,
                                     .n_layers = 1};
    block->crc = own.crc;
    block->harq = own.harq;
    block->llr = own.llr;
    block->output = own.bits;
    return QCRX_OK;
}

static qcrx_status read_block(nr_block *block, const qcrx_nr_slot *slot, size_t index)
{
    *block = (nr_block){.index = index};
    TRY(index < slot->n_transport_blocks
            ? read_transport_block(block, element_of(slot->transport_blocks, index))
            : read_code_block(block, element_of(slot->code_blocks, index - slot->n_transport_blocks)));
    if (!block->llr || !block->output)
        return FAIL(QCRX_ERR_ARGUMENT, "its %s is NULL", block->llr ? "output" : "llr");
    if ((uintptr_t)block->llr % nr_llr_bytes(slot->llr_type) != 0)
        return FAIL(QCRX_ERR_ARGUMENT, "its llr is not aligned to %zu bytes, as its type must be",
                    nr_llr_bytes(slot->llr_type));
    if ((unsigned)block->harq.mode > QCRX_NR_HARQ_COMBINE)
        return FAIL(QCRX_ERR_ARGUMENT, "its HARQ mode is %u, not off, new data or combine", block->harq.mode);
    return QCRX_OK;
}

static size_t harq_pages_of(const nr_block *block)
{
    return block->harq.mode == QCRX_NR_HARQ_OFF ? 0 : block->layout.n_code_blocks;
}

static bool has_room(const nr_slot *slot, const nr_block *block, const nr_slot_limits *limits)
{
    return slot->n_jobs + block->layout.n_code_blocks <= limits->max_jobs &&
           slot->n_llrs + block->format.n_sent_bits <= limits->max_llrs &&
           slot->n_harq_pages + harq_pages_of(block) <= limits->max_harq_pages;
}

static qcrx_status fail_for_room(const nr_slot *slot, const nr_block *block, const nr_slot_limits *limits)
{
    const size_t n_jobs = slot->n_jobs + block->layout.n_code_blocks,
                 n_llrs = slot->n_llrs + block->format.n_sent_bits;
    if (n_jobs > limits->max_jobs)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "it brings the slot to %zu code blocks, above the decoder's max_code_blocks of %zu",
                    n_jobs, limits->max_jobs);
    if (n_llrs > limits->max_llrs)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "it brings the slot to %zu LLRs, above the %zu that the decoder's max_code_blocks allows",
                    n_llrs, limits->max_llrs);
    return FAIL(
        QCRX_ERR_MEMORY,
        "it brings the slot's HARQ buffers to %zu bytes, but the decoder's harq_bytes leaves %zu for them",
        (slot->n_harq_pages + harq_pages_of(block)) * sizeof(nr_page),
        limits->max_harq_pages * sizeof(nr_page));
}

qcrx_status nr_slot_take_blocks(nr_slot *slot, const qcrx_nr_slot *given, size_t first,
                                const nr_slot_limits *limits, bool may_stop_short)
{
    *slot =
        (nr_slot){.given = *given, .blocks = slot->blocks, .jobs = slot->jobs, .outcomes = slot->outcomes};
    for (size_t index = first; index < nr_blocks_in(given); index++) {
        nr_block block;
        const qcrx_status status = read_block(&block, given, index);
        if (status != QCRX_OK)
            return nr_blame_block(slot, index, status);
        if (!has_room(slot, &block, limits))
            return may_stop_short && index > first
                       ? QCRX_OK
                       : nr_blame_block(slot, index, fail_for_room(slot, &block, limits));
        block.first_job = slot->n_jobs;
        slot->blocks[slot->n_blocks++] = block;
        slot->n_jobs += block.layout.n_code_blocks;
        slot->n_llrs += block.format.n_sent_bits;
        slot->n_harq_pages += harq_pages_of(&block);
    }
    return QCRX_OK;
}
