/* What the transport-block decoder refuses, and the structs of other releases that it takes. */
#include <math.h>

#include "base/arith.h"
#include "support/harness.h"
#include "support/nr/slots.h"

static void assert_not_created(qcrx_nr_decoder_options options, const char *words)
{
    qcrx_nr_decoder *decoder = nr_test_memory(1);
    assert_fails(qcrx_nr_decoder_create(&decoder, &options), QCRX_ERR_ARGUMENT, words);
    ck_assert_ptr_null(decoder);
}

START_TEST(bad_options_make_no_decoder)
{
    const size_t size = sizeof(qcrx_nr_decoder_options);
    const qcrx_decoder_options batches = {.struct_bytes = sizeof batches, .max_batch_frames = 8};
    const qcrx_decoder_options endless = {.struct_bytes = sizeof endless, .max_iterations = 10001};
    assert_not_created((qcrx_nr_decoder_options){0}, "_INIT");
    assert_not_created((qcrx_nr_decoder_options){.struct_bytes = size, .max_code_blocks = 65537},
                       "max_code_blocks");
    assert_not_created((qcrx_nr_decoder_options){.struct_bytes = size, .harq_bytes = SIZE_MAX}, "harq_bytes");
    assert_not_created((qcrx_nr_decoder_options){.struct_bytes = size, .decoder = &batches},
                       "max_batch_frames");
    assert_not_created((qcrx_nr_decoder_options){.struct_bytes = size, .decoder = &endless}, "iterations");
}
END_TEST

START_TEST(null_handles_are_refused_or_ignored)
{
    const qcrx_nr_slot slot = QCRX_NR_SLOT_INIT;
    qcrx_nr_decoder_status status = QCRX_NR_DECODER_STATUS_INIT;
    void *buffer;
    assert_fails(qcrx_nr_decoder_create(NULL, NULL), QCRX_ERR_ARGUMENT, "NULL");
    assert_fails(qcrx_nr_decoder_submit(NULL, &slot), QCRX_ERR_ARGUMENT, "NULL");
    assert_fails(qcrx_nr_decoder_run(nr_default_decoder(), NULL), QCRX_ERR_ARGUMENT, "NULL");
    assert_fails(qcrx_nr_decoder_wait(NULL), QCRX_ERR_ARGUMENT, "NULL");
    assert_fails(qcrx_nr_decoder_release(NULL, 0), QCRX_ERR_ARGUMENT, "NULL");
    assert_fails(qcrx_nr_decoder_get_status(NULL, &status), QCRX_ERR_ARGUMENT, "NULL");
    assert_fails(qcrx_nr_decoder_alloc(NULL, &buffer, 1), QCRX_ERR_ARGUMENT, "NULL");
    qcrx_nr_decoder_free(NULL, NULL);
    qcrx_nr_decoder_destroy(NULL);
}
END_TEST

/* Makes one change to a slot that is good, and then takes it back. */
#define assert_refused_with(place, value, words)                                                             \
    do {                                                                                                     \
        __typeof__(place) good_value = (place);                                                              \
        (place) = (value);                                                                                   \
        assert_fails(qcrx_nr_decoder_submit(test.decoder, &test.slot), QCRX_ERR_ARGUMENT, words);            \
        (place) = good_value;                                                                                \
    } while (0)

START_TEST(a_bad_slot_is_refused_and_its_block_is_named)
{
    nr_test_block blocks[3] = {nr_send_random(nr_format_at(1, 2), 1), nr_send_random(nr_format_at(3, 4), 2)};
    blocks[2] = nr_code_block_of(&blocks[0], 0);
    nr_test_slot test =
        nr_lay_out(nr_default_decoder(), blocks, 3, (nr_handover){.llr_type = QCRX_NR_LLR_INT16});
    assert_refused_with(test.slot.struct_bytes, 8, "_INIT");
    assert_refused_with(test.slot.transport_blocks, NULL, "NULL");
    assert_refused_with(test.slot.code_blocks, NULL, "NULL");
    assert_refused_with(test.slot.results, NULL, "results");
    assert_refused_with(test.slot.llr_type, 3, "llr_type");
    assert_refused_with(test.slot.llr_scale, -1, "llr_scale");
    assert_refused_with(test.slot.llr_scale, NAN, "llr_scale");
    assert_refused_with(test.slot.llr_scale, INFINITY, "llr_scale");
    assert_refused_with(test.slot.max_iterations, 10001, "iterations");
    assert_refused_with(test.slot.llr_memory, QCRX_MEMORY_DEVICE, "CPU");
    assert_refused_with(test.slot.output_memory, 2, "output_memory");
    assert_refused_with(test.slot.reserved, 1, "reserved");

    qcrx_nr_transport_block *second = &test.transport_blocks[1];
    assert_refused_with(test.transport_blocks->struct_bytes, 0, "transport block 0: ");
    assert_refused_with(second->format, NULL, "transport block 1: ");
    assert_refused_with(second->llr, NULL, "transport block 1: ");
    assert_refused_with(second->llr, (const char *)second->llr + 1, "aligned");
    assert_refused_with(second->payload, NULL, "transport block 1: ");
    assert_refused_with(second->harq.mode, 3, "HARQ mode");
    assert_refused_with(blocks[1].format.qm, 3, "transport block 1: `qm` is 3");
    assert_refused_with(test.code_blocks->lifting, 17, "code block 0: `lifting` is 17");
    assert_refused_with(test.code_blocks->bits, NULL, "code block 0: ");

    second->code_block_results = NULL;
    assert_ok(qcrx_nr_decoder_run(test.decoder, &test.slot));
    nr_collect(&test);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        assert_nr_good(&blocks[i]);
}
END_TEST

START_TEST(an_array_of_a_later_releases_blocks_is_read_at_its_own_stride)
{
    nr_test_block blocks[] = {nr_send_random(nr_format_at(1, 2), 1), nr_send_random(nr_format_at(3, 4), 2)};
    nr_test_slot test = nr_lay_out(nr_default_decoder(), blocks, COUNT_OF(blocks), (nr_handover){0});
    struct {
        qcrx_nr_transport_block known;
        uint64_t added;
    } later[] = {{test.transport_blocks[0], 0}, {test.transport_blocks[1], 0}};
    later[0].known.struct_bytes = later[1].known.struct_bytes = sizeof *later;
    test.slot.transport_blocks = &later[0].known;
    assert_refused_with(later[1].added, 1, "lacks");
    assert_ok(qcrx_nr_decoder_run(test.decoder, &test.slot));
    nr_collect(&test);
    assert_nr_good(&blocks[0]);
    assert_nr_good(&blocks[1]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, nr_tear_down);
    tcase_add_test(tests, bad_options_make_no_decoder);
    tcase_add_test(tests, null_handles_are_refused_or_ignored);
    tcase_add_test(tests, a_bad_slot_is_refused_and_its_block_is_named);
    tcase_add_test(tests, an_array_of_a_later_releases_blocks_is_read_at_its_own_stride);
}
