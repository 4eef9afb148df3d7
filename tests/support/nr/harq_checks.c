#include "base/arith.h"
#include "support/harness.h"
#include "support/nr/checks.h"
#include "support/nr/slots.h"
#include "support/nr/vectors.h"

static nr_test_block new_data(qcrx_nr_format format, uint64_t id)
{
    nr_test_block block = nr_send_random(format, id);
    block.harq = (qcrx_nr_harq){.mode = QCRX_NR_HARQ_NEW_DATA, .id = id};
    return block;
}

/* Sends a block that fails, as its code block 0 is lost, and so leaves a buffer. */
static nr_test_block leave_buffer(qcrx_nr_decoder *decoder, qcrx_nr_format format, uint64_t id)
{
    nr_test_block block = new_data(format, id);
    nr_erase_code_block(&block, 0);
    nr_decode(decoder, &block, 1);
    assert_nr_failed(&block);
    return block;
}

/* Sends it again, whole, and returns how many transmissions were combined. */
static unsigned finish(qcrx_nr_decoder *decoder, const nr_test_block *first)
{
    nr_test_block block = nr_resend(first, 0);
    nr_decode(decoder, &block, 1);
    assert_nr_good(&block);
    return block.result.n_transmissions;
}

static void assert_holds(qcrx_nr_decoder *decoder, unsigned n_buffers, size_t n_code_blocks)
{
    const qcrx_nr_decoder_status status = nr_status_of(decoder);
    ck_assert_uint_eq(status.n_harq_buffers, n_buffers);
    ck_assert_uint_eq(status.harq_bytes_used, n_code_blocks * QCRX_NR_HARQ_BYTES_PER_CODE_BLOCK);
}

/* The first transmission is too noisy, and most of the others cannot be decoded alone. */
START_TEST(known_retransmissions_mend_a_first_transmission)
{
    const nr_vector *vectors = nr_read_vectors();
    qcrx_nr_decoder *decoder = nr_default_decoder();
    size_t n_retransmissions = 0;
    for (const nr_vector *first = vectors, *next = first + 1; next < vectors + N_NR_VECTORS; next++) {
        if (next->seed != first->seed) {
            first = next;
            continue;
        }
        nr_test_block blocks[] = {nr_send(first->format, first->payload),
                                  nr_send(next->format, next->payload)};
        blocks[0].harq.mode = QCRX_NR_HARQ_NEW_DATA;
        blocks[1].harq.mode = QCRX_NR_HARQ_COMBINE;
        blocks[1].name = next->name;
        nr_add_noise(&blocks[0], 0, first->seed);
        nr_decode(decoder, &blocks[0], 1);
        assert_nr_failed(&blocks[0]);
        nr_decode(decoder, &blocks[1], 1);
        assert_nr_good(&blocks[1]);
        ck_assert_uint_eq(blocks[1].result.n_transmissions, 2);
        assert_holds(decoder, 0, 0);
        n_retransmissions++;
    }
    ck_assert_uint_eq(n_retransmissions, 9);
}
END_TEST

/* A retransmission may change G, Qm, the layers and the scrambling. */
static nr_test_block reshaped(const nr_test_block *first, uint32_t rv)
{
    nr_test_block before = *first;
    before.format.qm = 2 + 2 * rv;
    before.format.n_layers = 4 - rv;
    const size_t unit_bits = (size_t)before.format.qm * before.format.n_layers;
    before.format.n_sent_bits = (uint32_t)round_up(first->n_llrs + rv * first->n_llrs / 8, unit_bits);
    before.format.scrambled = 1;
    before.format.c_init = rv;
    return nr_resend(&before, rv);
}

/* Each transmission is below the Shannon limit, so none would do alone. */
START_TEST(random_blocks_pass_once_enough_is_combined)
{
    enum { N_BLOCKS = 16, MAX_TRANSMISSIONS = 12 };
    static const uint32_t rv_order[] = {0, 2, 3, 1};
    nr_test_block firsts[N_BLOCKS], blocks[N_BLOCKS];
    for (size_t i = 0; i < N_BLOCKS; i++)
        firsts[i] = new_data(nr_random_format(2000 + _i * N_BLOCKS + i, 30), i << 40);
    qcrx_nr_decoder *decoder = nr_default_decoder();
    size_t n_left = N_BLOCKS;
    for (unsigned round = 0; round < MAX_TRANSMISSIONS && n_left > 0; round++) {
        for (size_t i = 0; i < n_left; i++) {
            blocks[i] = round ? reshaped(&firsts[i], rv_order[round % 4]) : firsts[i];
            nr_add_noise(&blocks[i], -2, round * N_BLOCKS + i);
        }
        nr_decode(decoder, blocks, n_left);
        for (size_t i = n_left; i-- > 0;) {
            ck_assert_uint_eq(blocks[i].result.n_transmissions, round + 1);
            if (!blocks[i].result.ok)
                continue;
            assert_nr_good(&blocks[i]);
            firsts[i] = firsts[--n_left];
        }
        ck_assert_uint_eq(nr_status_of(decoder).n_harq_buffers, n_left);
        ck_assert(round > 0 || n_left > N_BLOCKS - 2);
    }
    ck_assert_uint_eq(n_left, 0);
}
END_TEST

/* The parity of rv 2 lies in far more rows than the retransmission reaches, which is too short alone. */
START_TEST(the_rows_of_earlier_transmissions_stay_in_use)
{
    qcrx_nr_decoder *decoder = nr_default_decoder();
    qcrx_nr_format format = nr_format_at(24, 24);
    format.rv = 2;
    nr_test_block first = new_data(format, 1);
    nr_decode(decoder, &first, 1);
    assert_nr_failed(&first);
    first.format.n_sent_bits = (uint32_t)round_up(format.tb_size_bits * 3 / 4, format.qm);
    ck_assert_uint_eq(finish(decoder, &first), 2);
}
END_TEST

START_TEST(code_blocks_that_passed_are_not_decoded_again)
{
    qcrx_nr_decoder *decoder = nr_default_decoder();
    qcrx_nr_format format = nr_format_at(20, 50);
    format.tb_size_bits = 4 * 6403 - 24; /* Neighbours share a byte. */
    nr_test_block first = new_data(format, 1);
    nr_erase_code_block(&first, 1);
    nr_erase_code_block(&first, 3);
    nr_decode(decoder, &first, 1);
    ck_assert_uint_eq(first.result.n_code_blocks_failed, 2);
    assert_holds(decoder, 1, 4);

    /* Each retransmission has one code block right, and would ruin those that have passed. */
    for (uint32_t mended = 1; mended <= 3; mended += 2) {
        nr_test_block block = nr_resend(&first, 0);
        for (size_t i = 0; i < block.n_llrs; i++)
            block.llr[i] *= i / (block.n_llrs / 4) == mended ? 1 : -1;
        if (mended == 1)
            nr_erase_code_block(&block, 3);
        nr_decode(decoder, &block, 1);
        (mended == 3 ? assert_nr_good : assert_nr_failed)(&block);
        ck_assert_uint_eq(block.result.n_code_blocks_skipped, mended == 3 ? 3 : 2);
        ck_assert(block.code_block_results[0].ok && block.code_block_results[mended].ok);
        ck_assert_uint_eq(block.code_block_results[0].n_iterations, 0);
        ck_assert_uint_eq(block.code_block_results[0].n_code_blocks_skipped, 1);
    }
    assert_holds(decoder, 0, 0);
}
END_TEST

START_TEST(a_stale_buffer_is_not_combined)
{
    enum { NEW_DATA, TAG, SIZE, GRAPH, BUFFER_LENGTH, RELEASED, N_CASES };
    qcrx_nr_decoder *decoder = nr_default_decoder();
    const qcrx_nr_format format = nr_format_at(12, 48);
    for (int change = 0; change < N_CASES; change++) {
        leave_buffer(decoder, format, 7);
        qcrx_nr_format other = format;
        other.tb_size_bits -= change == SIZE ? 16 : 0; /* With the same C and Z. */
        other.base_graph = change == GRAPH ? 2 : 0;
        other.n_ref_bits = change == BUFFER_LENGTH ? 15000 : 0;
        if (change == RELEASED)
            assert_ok(qcrx_nr_decoder_release(decoder, 7));
        nr_test_block block = nr_send_random(other, 100);
        block.harq = (qcrx_nr_harq){change == NEW_DATA ? QCRX_NR_HARQ_NEW_DATA : QCRX_NR_HARQ_COMBINE,
                                    change == TAG, 7};
        nr_decode(decoder, &block, 1);
        ck_assert_msg(block.result.n_transmissions == 1, "case %d was combined", change);
        ck_assert_uint_eq(block.result.n_code_blocks_skipped, 0);
        assert_nr_good(&block);
        assert_holds(decoder, 0, 0);
    }
}
END_TEST

/* There is room for one code block, so silence gets the memory that has just held a good block's LLRs. */
START_TEST(a_fresh_buffer_keeps_nothing_of_its_last_owner)
{
    qcrx_nr_decoder *decoder = nr_make_decoder((qcrx_decoder_options){.max_iterations = 10}, 4, 1);
    nr_test_block earlier = new_data(nr_format_at(10, 20), 1);
    nr_decode(decoder, &earlier, 1);
    assert_nr_good(&earlier);

    nr_test_block block = nr_resend(&earlier, 0);
    block.format.n_sent_bits = block.n_llrs = 400;
    memset(block.llr, 0, block.n_llrs * sizeof(float));
    for (uint32_t rv = 0; rv < 4; rv++) {
        block.format.rv = rv;
        nr_decode(decoder, &block, 1);
        assert_nr_failed(&block);
        ck_assert_uint_eq(block.result.n_transmissions, rv + 1);
    }
}
END_TEST

/* The sender has moved on to a block of the same size, and there is no tag to tell. */
START_TEST(code_blocks_of_two_payloads_make_no_good_block)
{
    qcrx_nr_decoder *decoder = nr_default_decoder();
    const nr_test_block first = leave_buffer(decoder, nr_format_at(20, 50), 1);
    nr_test_block other = nr_send_random(first.format, 2);
    other.harq = (qcrx_nr_harq){.mode = QCRX_NR_HARQ_COMBINE, .id = 1};
    nr_decode(decoder, &other, 1);
    assert_nr_failed(&other);
    ck_assert_uint_eq(other.result.n_code_blocks_failed, 0);
    ck_assert_uint_eq(finish(decoder, &other), 1);
}
END_TEST

START_TEST(the_buffer_used_longest_ago_makes_room)
{
    qcrx_nr_decoder *decoder = nr_make_decoder((qcrx_decoder_options){.max_iterations = 10}, 16, 5);
    const qcrx_nr_format two_code_blocks = nr_format_at(12, 48);
    const nr_test_block oldest = leave_buffer(decoder, two_code_blocks, 1);
    const nr_test_block evicted = leave_buffer(decoder, two_code_blocks, 2);
    nr_test_block again = nr_resend(&oldest, 0);
    nr_erase_code_block(&again, 0);
    nr_decode(decoder, &again, 1);
    const nr_test_block newest = leave_buffer(decoder, two_code_blocks, 3);
    assert_holds(decoder, 2, 4);
    ck_assert_uint_eq(nr_status_of(decoder).n_harq_evictions, 1);
    ck_assert_uint_eq(finish(decoder, &oldest), 3);
    ck_assert_uint_eq(finish(decoder, &evicted), 1);

    /* A block that could never fit evicts nothing, and needs no room without HARQ. */
    nr_test_block large = new_data(nr_format_at(20, 100), 4);
    const nr_test_slot test = nr_lay_out(decoder, &large, 1, (nr_handover){0});
    assert_fails(qcrx_nr_decoder_submit(decoder, &test.slot), QCRX_ERR_MEMORY, "harq_bytes");
    large.harq = (qcrx_nr_harq){.mode = QCRX_NR_HARQ_OFF, .id = newest.harq.id};
    ck_assert_uint_eq(finish(decoder, &large), 1);
    ck_assert_uint_eq(finish(decoder, &newest), 2);
}
END_TEST

START_TEST(an_id_in_flight_is_not_to_be_touched)
{
    qcrx_nr_decoder *decoder = nr_default_decoder();
    nr_test_block block = new_data(nr_format_at(5, 4), UINT64_MAX);
    nr_erase_code_block(&block, 0);
    nr_test_slot test = nr_lay_out(decoder, &block, 1, (nr_handover){0});
    assert_ok(qcrx_nr_decoder_submit(decoder, &test.slot));
    assert_fails(qcrx_nr_decoder_submit(decoder, &test.slot), QCRX_ERR_ARGUMENT,
                 "HARQ id 18446744073709551615");
    assert_fails(qcrx_nr_decoder_release(decoder, UINT64_MAX), QCRX_ERR_ARGUMENT, "in flight");
    assert_ok(qcrx_nr_decoder_release(decoder, 0));
    assert_ok(qcrx_nr_decoder_wait(decoder));
    assert_holds(decoder, 1, 1);
    assert_ok(qcrx_nr_decoder_release(decoder, UINT64_MAX));
    assert_holds(decoder, 0, 0);
}
END_TEST

/* Its first block would clear one buffer, and its second evict another. */
START_TEST(a_refused_slot_changes_no_buffer)
{
    enum { BAD_FORMAT, SAME_ID, BAD_FORMAT_IN_A_LATER_PART };
    const bool in_parts = _i == BAD_FORMAT_IN_A_LATER_PART;
    qcrx_nr_decoder *decoder =
        nr_make_decoder((qcrx_decoder_options){.max_iterations = 10}, in_parts ? 2 : 8, 3);
    const qcrx_nr_format format = nr_format_at(5, 4);
    nr_test_block kept[3];
    for (size_t id = 0; id < COUNT_OF(kept); id++)
        kept[id] = leave_buffer(decoder, format, id);
    nr_test_block blocks[] = {new_data(format, 0), new_data(format, 9),
                              new_data(format, _i == SAME_ID ? 0 : 10)};
    const nr_test_slot test = nr_lay_out(decoder, blocks, COUNT_OF(blocks), (nr_handover){0});
    blocks[2].format.rv = _i == SAME_ID ? 0 : 4;
    assert_fails((in_parts ? qcrx_nr_decoder_run : qcrx_nr_decoder_submit)(decoder, &test.slot),
                 QCRX_ERR_ARGUMENT, "transport block 2");
    assert_holds(decoder, 3, 3);
    for (size_t id = 0; id < COUNT_OF(kept); id++)
        ck_assert_uint_eq(finish(decoder, &kept[id]), 2);
}
END_TEST

void add_nr_harq_checks(TCase *tests)
{
    tcase_add_test(tests, known_retransmissions_mend_a_first_transmission);
    add_sweep(tests, random_blocks_pass_once_enough_is_combined, 2);
    tcase_add_test(tests, the_rows_of_earlier_transmissions_stay_in_use);
    tcase_add_test(tests, code_blocks_that_passed_are_not_decoded_again);
    tcase_add_test(tests, a_stale_buffer_is_not_combined);
    tcase_add_test(tests, a_fresh_buffer_keeps_nothing_of_its_last_owner);
    tcase_add_test(tests, code_blocks_of_two_payloads_make_no_good_block);
    tcase_add_test(tests, the_buffer_used_longest_ago_makes_room);
    tcase_add_test(tests, an_id_in_flight_is_not_to_be_touched);
    tcase_add_loop_test(tests, a_refused_slot_changes_no_buffer, 0, 3);
}
