/* Intel's vectors for DPDK's accelerators, through the entry for code blocks. */
#include "base/arith.h"
#include "support/harness.h"
#include "support/nr/checks.h"
#include "support/nr/slots.h"
#include "support/nr/vectors.h"

/* Their LLRs have one fractional bit. */
static void decode_in_halves(qcrx_nr_decoder *decoder, nr_test_block *blocks, size_t n_blocks)
{
    nr_test_slot test = nr_lay_out(decoder, blocks, n_blocks, (nr_handover){0});
    test.slot.llr_scale = 0.5f;
    assert_ok(qcrx_nr_decoder_run(decoder, &test.slot));
    nr_collect(&test);
}

START_TEST(single_transmissions_decode)
{
    nr_test_block blocks[] = {nr_read_dpdk_vector("v11835"), nr_read_dpdk_vector("v8568"),
                              nr_read_dpdk_vector("v2342_drop")};
    decode_in_halves(nr_default_decoder(), blocks, COUNT_OF(blocks));
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        assert_nr_good(&blocks[i]);
}
END_TEST

START_TEST(the_harq_sequence_fails_and_then_passes)
{
    qcrx_nr_decoder *decoder = nr_default_decoder();
    nr_test_block blocks[] = {nr_read_dpdk_vector("HARQ_1_0"), nr_read_dpdk_vector("HARQ_1_1"),
                              nr_read_dpdk_vector("HARQ_1_2")};
    blocks[0].harq.mode = QCRX_NR_HARQ_NEW_DATA;
    blocks[1].harq.mode = blocks[2].harq.mode = QCRX_NR_HARQ_COMBINE;
    /* A good block frees its buffer, so each retransmission gets its own first. */
    for (size_t i = 1; i < COUNT_OF(blocks); i++) {
        decode_in_halves(decoder, &blocks[0], 1);
        assert_nr_failed(&blocks[0]);
        decode_in_halves(decoder, &blocks[i], 1);
        assert_nr_good(&blocks[i]);
        ck_assert_uint_eq(blocks[i].result.n_transmissions, 2);
    }
}
END_TEST

void add_nr_dpdk_checks(TCase *tests)
{
    tcase_add_test(tests, single_transmissions_decode);
    tcase_add_test(tests, the_harq_sequence_fails_and_then_passes);
}
