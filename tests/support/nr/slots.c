#include "support/nr/slots.h"

#include <math.h>

#include "base/arith.h"
#include "support/harness.h"

enum { MAX_DECODERS = 4, GUARD_BYTES = 8, GUARD = 0xA5 };

nr_backend_under_test tested_nr = {.backend = QCRX_BACKEND_CPU};

static qcrx_nr_decoder *decoders[MAX_DECODERS];
static size_t n_decoders;

qcrx_nr_decoder *nr_make_decoder(qcrx_decoder_options ldpc, size_t max_code_blocks, size_t n_harq_code_blocks)
{
    ldpc.struct_bytes = sizeof ldpc;
    if (ldpc.backend == QCRX_BACKEND_AUTO)
        ldpc.backend = tested_nr.backend;
    if (ldpc.backend == QCRX_BACKEND_CPU && !ldpc.n_threads)
        ldpc.n_threads = 2;
    qcrx_nr_decoder_options options = QCRX_NR_DECODER_OPTIONS_INIT;
    options.decoder = &ldpc;
    options.max_code_blocks = max_code_blocks;
    options.harq_bytes = n_harq_code_blocks * QCRX_NR_HARQ_BYTES_PER_CODE_BLOCK;
    ck_assert_uint_lt(n_decoders, MAX_DECODERS);
    assert_ok(qcrx_nr_decoder_create(&decoders[n_decoders], &options));
    ck_assert_int_eq(nr_status_of(decoders[n_decoders]).backend, ldpc.backend);
    return decoders[n_decoders++];
}

qcrx_nr_decoder *nr_default_decoder(void)
{
    return nr_make_decoder((qcrx_decoder_options){.max_iterations = 20}, 160, 160);
}

qcrx_nr_decoder_status nr_status_of(qcrx_nr_decoder *decoder)
{
    qcrx_nr_decoder_status status = QCRX_NR_DECODER_STATUS_INIT;
    assert_ok(qcrx_nr_decoder_get_status(decoder, &status));
    return status;
}

void nr_tear_down(void)
{
    while (n_decoders > 0)
        qcrx_nr_decoder_destroy(decoders[--n_decoders]);
    nr_free_blocks();
}

static size_t value_bytes(qcrx_nr_llr_type type)
{
    static const size_t sizes[] = {sizeof(int8_t), sizeof(int16_t), sizeof(float)};
    return sizes[type];
}

static void write_llrs(void *values, const nr_test_block *block, nr_handover handover)
{
    const float usual_scale = handover.llr_type == QCRX_NR_LLR_FLOAT ? 1 : 1.0f / QCRX_LLR_STEPS_PER_UNIT;
    const float gain = 1 / (handover.llr_scale > 0 ? handover.llr_scale : usual_scale);
    for (size_t i = 0; i < block->n_llrs; i++) {
        const float value = block->llr[i] * gain;
        if (handover.llr_type == QCRX_NR_LLR_FLOAT)
            ((float *)values)[i] = value;
        else if (handover.llr_type == QCRX_NR_LLR_INT16)
            ((int16_t *)values)[i] = (int16_t)rintf(MAX(MIN(value, INT16_MAX), INT16_MIN));
        else
            ((int8_t *)values)[i] = (int8_t)rintf(MAX(MIN(value, INT8_MAX), INT8_MIN));
    }
}

static uint8_t *moved_to(nr_place place, uint8_t *bytes, size_t n_bytes, qcrx_nr_decoder *decoder)
{
    if (place == NR_PAGEABLE)
        return bytes;
    if (place == NR_ON_DEVICE)
        return tested_nr.device_copy_of(bytes, n_bytes);
    void *pinned;
    assert_ok(qcrx_nr_decoder_alloc(decoder, &pinned, n_bytes));
    return memcpy(pinned, bytes, n_bytes);
}

/* The last block's LLRs end the buffer, so that a sanitizer sees a read past them. */
static void place_buffers(nr_test_slot *test, size_t n_blocks)
{
    const nr_handover handover = test->handover;
    size_t llr_bytes = 0;
    test->output_bytes = GUARD_BYTES;
    for (size_t i = 0; i < n_blocks; i++) {
        llr_bytes += (handover.n_gap_items + test->blocks[i].n_llrs) * value_bytes(handover.llr_type);
        test->output_bytes += handover.n_gap_items + bytes_for_bits(test->blocks[i].n_bits) + GUARD_BYTES;
    }
    uint8_t *llr = nr_test_memory(llr_bytes), *outputs = nr_test_memory(test->output_bytes);
    memset(llr, 0xFF, llr_bytes); /* As floats, NaNs. */
    memset(outputs, GUARD, test->output_bytes);
    for (size_t i = 0, at = 0; i < n_blocks; at += test->blocks[i++].n_llrs) {
        at += handover.n_gap_items;
        write_llrs(llr + at * value_bytes(handover.llr_type), &test->blocks[i], handover);
    }
    test->llr = moved_to(handover.llr_place, llr, llr_bytes, test->decoder);
    test->outputs = moved_to(handover.output_place, outputs, test->output_bytes, test->decoder);
}

static void add_block(nr_test_slot *test, nr_test_block *block, const void *llr, uint8_t *output)
{
    if (block->code_block.base_graph) {
        qcrx_nr_code_block *added = &test->code_blocks[test->slot.n_code_blocks++];
        *added = block->code_block;
        added->llr = llr;
        added->bits = output;
        added->harq = block->harq;
        return;
    }
    ck_assert_uint_eq(test->slot.n_code_blocks, 0);
    block->code_block_results =
        nr_test_memory(nr_layout_of(&block->format).n_code_blocks * sizeof(qcrx_nr_result));
    test->transport_blocks[test->slot.n_transport_blocks++] = (qcrx_nr_transport_block){
        sizeof(qcrx_nr_transport_block), &block->format, llr, output, block->harq, block->code_block_results};
}

nr_test_slot nr_lay_out(qcrx_nr_decoder *decoder, nr_test_block *blocks, size_t n_blocks,
                        nr_handover handover)
{
    nr_test_slot test = {
        .slot = QCRX_NR_SLOT_INIT, .decoder = decoder, .blocks = blocks, .handover = handover};
    qcrx_nr_slot *slot = &test.slot;
    slot->transport_blocks = test.transport_blocks = nr_test_memory(n_blocks * sizeof *test.transport_blocks);
    slot->code_blocks = test.code_blocks = nr_test_memory(n_blocks * sizeof *test.code_blocks);
    slot->results = nr_test_memory(n_blocks * sizeof *slot->results);
    slot->llr_type = handover.llr_type;
    slot->llr_scale = handover.llr_scale;
    slot->max_iterations = handover.max_iterations;
    slot->llr_memory = handover.llr_place == NR_ON_DEVICE ? QCRX_MEMORY_DEVICE : QCRX_MEMORY_HOST;
    slot->output_memory = handover.output_place == NR_ON_DEVICE ? QCRX_MEMORY_DEVICE : QCRX_MEMORY_HOST;
    place_buffers(&test, n_blocks);
    for (size_t i = 0, llr_at = 0, output_at = 0; i < n_blocks; i++) {
        llr_at += handover.n_gap_items;
        output_at += GUARD_BYTES + handover.n_gap_items;
        add_block(&test, &blocks[i], test.llr + llr_at * value_bytes(handover.llr_type),
                  test.outputs + output_at);
        llr_at += blocks[i].n_llrs;
        output_at += bytes_for_bits(blocks[i].n_bits);
    }
    return test;
}

static uint8_t *past_guards(uint8_t *bytes, size_t n_bytes, size_t next_block)
{
    for (size_t i = 0; i < n_bytes; i++)
        if (bytes[i] != GUARD)
            ck_abort_msg("the byte %zu before output %zu was written", n_bytes - i, next_block);
    return bytes + n_bytes;
}

void nr_collect(nr_test_slot *test)
{
    const nr_handover handover = test->handover;
    uint8_t *outputs = nr_test_memory(test->output_bytes);
    if (handover.output_place == NR_ON_DEVICE)
        tested_nr.device_read(outputs, test->outputs, test->output_bytes);
    else
        memcpy(outputs, test->outputs, test->output_bytes);
    const size_t n_blocks = test->slot.n_transport_blocks + test->slot.n_code_blocks;
    for (size_t i = 0; i < n_blocks; i++) {
        nr_test_block *block = &test->blocks[i];
        block->result = test->slot.results[i];
        block->decoded = past_guards(outputs, GUARD_BYTES + handover.n_gap_items, i);
        outputs = block->decoded + bytes_for_bits(block->n_bits);
    }
    past_guards(outputs, GUARD_BYTES, n_blocks);
    if (handover.llr_place == NR_PINNED)
        qcrx_nr_decoder_free(test->decoder, test->llr);
    if (handover.output_place == NR_PINNED)
        qcrx_nr_decoder_free(test->decoder, test->outputs);
}

void nr_decode_as(qcrx_nr_decoder *decoder, nr_test_block *blocks, size_t n_blocks, nr_handover handover)
{
    nr_test_slot test = nr_lay_out(decoder, blocks, n_blocks, handover);
    assert_ok(qcrx_nr_decoder_run(decoder, &test.slot));
    nr_collect(&test);
}

void nr_decode(qcrx_nr_decoder *decoder, nr_test_block *blocks, size_t n_blocks)
{
    nr_decode_as(decoder, blocks, n_blocks, (nr_handover){0});
}

bool nr_is_right(const nr_test_block *block)
{
    return memcmp(block->decoded, block->payload, bytes_for_bits(block->n_bits)) == 0;
}

#define assert_of_block(condition, block, fault)                                                             \
    ck_assert_msg(condition, "%s, %u bits sent as %u, %s", (block)->name, (block)->n_bits, (block)->n_llrs,  \
                  fault)

void assert_nr_good(const nr_test_block *block)
{
    assert_of_block(block->result.ok && block->result.n_code_blocks_failed == 0, block, "failed");
    assert_of_block(nr_is_right(block), block, "passed with wrong bits");
}

void assert_nr_failed(const nr_test_block *block)
{
    assert_of_block(!block->result.ok, block, "passed");
}

void assert_nr_same(const nr_test_block *a, const nr_test_block *b)
{
    assert_of_block(memcmp(&a->result, &b->result, sizeof a->result) == 0, a, "has another result");
    assert_of_block(memcmp(a->decoded, b->decoded, bytes_for_bits(a->n_bits)) == 0, a, "has other bits");
}
