#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "base/arith.h"
#include "support/harness.h"
#include "support/nr/checks.h"
#include "support/nr/slots.h"

enum { N_BLOCKS = 12 };

/* Blocks in their waterfalls, whose results show the least change in an LLR. */
typedef struct {
    nr_test_block blocks[N_BLOCKS];
} mixed_blocks;

static mixed_blocks decode_mixed_blocks(qcrx_nr_decoder *decoder, uint64_t seed)
{
    mixed_blocks mix;
    for (size_t i = 0; i < N_BLOCKS; i++) {
        mix.blocks[i] = nr_send_random(nr_random_format(3000 + seed * N_BLOCKS + i, 24), i);
        nr_add_noise(&mix.blocks[i], i % 2 ? 0.5 : 2, i);
    }
    nr_decode(decoder, mix.blocks, N_BLOCKS);
    return mix;
}

static void assert_same_blocks(const mixed_blocks *a, const mixed_blocks *b)
{
    for (size_t i = 0; i < N_BLOCKS; i++)
        assert_nr_same(&a->blocks[i], &b->blocks[i]);
}

static qcrx_nr_decoder *quick_decoder(size_t max_code_blocks)
{
    return nr_make_decoder((qcrx_decoder_options){.max_iterations = 6}, max_code_blocks, 1);
}

START_TEST(the_type_scale_and_place_of_llrs_change_nothing)
{
    static const nr_handover types[] = {
        {.llr_type = QCRX_NR_LLR_INT8},
        {.llr_type = QCRX_NR_LLR_INT16},
        {.llr_type = QCRX_NR_LLR_INT16, .llr_scale = 1.0f / 2048},
        {.llr_type = QCRX_NR_LLR_FLOAT},
        {.llr_type = QCRX_NR_LLR_FLOAT, .llr_scale = 300},
    };
    const unsigned n_places = tested_nr.device_copy_of ? 3 : 2;
    qcrx_nr_decoder *decoder = quick_decoder(64);
    const mixed_blocks expected = decode_mixed_blocks(decoder, 0);
    for (unsigned i = 0; i < n_places * COUNT_OF(types); i++) {
        nr_handover handover = types[i % COUNT_OF(types)];
        handover.llr_place = i % n_places;
        handover.output_place = i / n_places % n_places;
        handover.n_gap_items = i;
        mixed_blocks mix = expected;
        nr_decode_as(decoder, mix.blocks, N_BLOCKS, handover);
        assert_same_blocks(&mix, &expected);
    }
}
END_TEST

START_TEST(a_block_comes_out_the_same_alone_or_from_a_run_in_parts)
{
    qcrx_nr_decoder *decoder = quick_decoder(64);
    const mixed_blocks expected = decode_mixed_blocks(decoder, 1);
    mixed_blocks alone = expected, in_parts = expected;
    size_t max_code_blocks = 0;
    for (size_t i = 0; i < N_BLOCKS; i++) {
        nr_decode(decoder, &alone.blocks[i], 1);
        max_code_blocks = MAX(max_code_blocks, nr_layout_of(&alone.blocks[i].format).n_code_blocks);
    }
    assert_same_blocks(&alone, &expected);
    nr_decode(quick_decoder(max_code_blocks), in_parts.blocks, N_BLOCKS);
    assert_same_blocks(&in_parts, &expected);
}
END_TEST

/* More parts than may be in flight, with HARQ memory for fewer still. */
START_TEST(a_run_takes_more_blocks_than_a_slot_does)
{
    qcrx_nr_decoder *decoder = nr_make_decoder((qcrx_decoder_options){0}, 3, 7);
    nr_test_block blocks[50];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = nr_send_random(nr_format_at(i % 28, 1 + i % 25), i);
        blocks[i].harq = (qcrx_nr_harq){.mode = i % 3, .id = i};
    }
    nr_test_slot test = nr_lay_out(decoder, blocks, COUNT_OF(blocks), (nr_handover){0});
    assert_fails(qcrx_nr_decoder_submit(decoder, &test.slot), QCRX_ERR_ARGUMENT, "max_code_blocks");
    assert_ok(qcrx_nr_decoder_run(decoder, &test.slot));
    nr_collect(&test);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        assert_nr_good(&blocks[i]);
}
END_TEST

/* The most LLRs that a block may have, of the widest type, for the smallest decoder. */
START_TEST(any_decoder_takes_the_longest_transmission)
{
    qcrx_nr_format format = nr_format_at(0, 10);
    format.n_sent_bits = 1 << 21;
    format.scrambled = 1;
    nr_test_block block = nr_send_random(format, 1);
    nr_decode_as(quick_decoder(1), &block, 1, (nr_handover){.llr_type = QCRX_NR_LLR_FLOAT});
    assert_nr_good(&block);
}
END_TEST

/* Once it is submitted, the structs that describe a slot are the caller's again. */
static void submit_and_overwrite(const nr_test_slot *test)
{
    const size_t n_blocks = test->slot.n_transport_blocks;
    qcrx_nr_format *formats = nr_test_memory(n_blocks * sizeof *formats);
    for (size_t i = 0; i < n_blocks; i++) {
        formats[i] = *test->transport_blocks[i].format;
        test->transport_blocks[i].format = &formats[i];
    }
    assert_ok(qcrx_nr_decoder_submit(test->decoder, &test->slot));
    memset(formats, 0xFF, n_blocks * sizeof *formats);
    memset(test->transport_blocks, 0xFF, n_blocks * sizeof *test->transport_blocks);
}

START_TEST(slots_in_flight_come_back_in_order)
{
    enum { N_SLOTS = 2 * QCRX_MAX_IN_FLIGHT + 1 };
    qcrx_nr_decoder *decoder = quick_decoder(64);
    const mixed_blocks expected[] = {decode_mixed_blocks(decoder, 2), decode_mixed_blocks(decoder, 3)};
    mixed_blocks mixes[N_SLOTS];
    nr_test_slot slots[N_SLOTS];
    for (size_t i = 0; i < N_SLOTS; i++) {
        const nr_place place = i % (tested_nr.device_copy_of ? 3 : 2);
        mixes[i] = expected[i % 2];
        slots[i] = nr_lay_out(decoder, mixes[i].blocks, N_BLOCKS,
                              (nr_handover){.llr_place = place, .output_place = place});
    }
    for (size_t i = 0; i < QCRX_MAX_IN_FLIGHT; i++)
        submit_and_overwrite(&slots[i]);
    assert_fails(qcrx_nr_decoder_submit(decoder, &slots[N_SLOTS - 1].slot), QCRX_ERR_ARGUMENT, "in flight");
    assert_fails(qcrx_nr_decoder_run(decoder, &slots[N_SLOTS - 1].slot), QCRX_ERR_ARGUMENT, "in flight");
    for (size_t i = 0; i < N_SLOTS; i++) {
        assert_ok(qcrx_nr_decoder_wait(decoder));
        if (i + QCRX_MAX_IN_FLIGHT < N_SLOTS)
            submit_and_overwrite(&slots[i + QCRX_MAX_IN_FLIGHT]);
        nr_collect(&slots[i]);
        assert_same_blocks(&mixes[i], &expected[i % 2]);
    }
    assert_fails(qcrx_nr_decoder_wait(decoder), QCRX_ERR_ARGUMENT, "no slot");
}
END_TEST

/* A CPU decoder of one thread does its work in the polls. */
START_TEST(polling_brings_a_slot_to_its_end)
{
    qcrx_nr_decoder *decoder = nr_make_decoder((qcrx_decoder_options){.n_threads = _i}, 8, 1);
    assert_fails(qcrx_nr_decoder_poll(decoder), QCRX_ERR_ARGUMENT, "no slot");
    nr_test_block block = nr_send_random(nr_format_at(20, 50), 1);
    nr_test_slot test = nr_lay_out(decoder, &block, 1, (nr_handover){0});
    assert_ok(qcrx_nr_decoder_submit(decoder, &test.slot));
    while (qcrx_nr_decoder_poll(decoder) == QCRX_AGAIN)
        sched_yield();
    assert_ok(qcrx_nr_decoder_poll(decoder));
    assert_ok(qcrx_nr_decoder_wait(decoder));
    nr_collect(&test);
    assert_nr_good(&block);
}
END_TEST

enum { N_THREADED_SLOTS = 40 };

typedef struct {
    qcrx_nr_decoder *decoder;
    sem_t in_flight, free_places;
    unsigned n_failures;
} waiter;

static void *wait_for_slots(void *context)
{
    waiter *shared = context;
    for (size_t i = 0; i < N_THREADED_SLOTS; i++) {
        sem_wait(&shared->in_flight);
        shared->n_failures += qcrx_nr_decoder_wait(shared->decoder) != QCRX_OK;
        sem_post(&shared->free_places);
    }
    return NULL;
}

/* Every other block fails, so that the one thread evicts buffers while the other keeps and frees them. */
START_TEST(one_thread_may_submit_while_another_waits)
{
    waiter shared = {.decoder = nr_make_decoder((qcrx_decoder_options){.max_iterations = 5}, 2, 6)};
    nr_test_block blocks[N_THREADED_SLOTS];
    nr_test_slot slots[N_THREADED_SLOTS];
    for (size_t i = 0; i < N_THREADED_SLOTS; i++) {
        blocks[i] = nr_send_random(nr_format_at(i % 20, 1 + i % 7), i);
        blocks[i].harq = (qcrx_nr_harq){.mode = QCRX_NR_HARQ_NEW_DATA, .id = i};
        if (i % 2)
            nr_erase_code_block(&blocks[i], 0);
        slots[i] = nr_lay_out(shared.decoder, &blocks[i], 1, (nr_handover){0});
    }
    sem_init(&shared.in_flight, 0, 0);
    sem_init(&shared.free_places, 0, QCRX_MAX_IN_FLIGHT);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, wait_for_slots, &shared), 0);
    unsigned n_refused = 0;
    for (size_t i = 0; i < N_THREADED_SLOTS; i++) {
        sem_wait(&shared.free_places);
        n_refused += qcrx_nr_decoder_submit(shared.decoder, &slots[i].slot) != QCRX_OK;
        sem_post(&shared.in_flight);
    }
    pthread_join(thread, NULL);
    ck_assert_uint_eq(n_refused + shared.n_failures, 0);
    for (size_t i = 0; i < N_THREADED_SLOTS; i++) {
        nr_collect(&slots[i]);
        (i % 2 ? assert_nr_failed : assert_nr_good)(&blocks[i]);
    }
}
END_TEST

/* The teardown destroys the decoder before it frees the slot's buffers. */
START_TEST(a_slot_may_be_empty_or_never_waited_for)
{
    qcrx_nr_decoder *decoder = quick_decoder(4);
    const qcrx_nr_slot empty = QCRX_NR_SLOT_INIT;
    assert_ok(qcrx_nr_decoder_run(decoder, &empty));
    assert_ok(qcrx_nr_decoder_submit(decoder, &empty));
    assert_ok(qcrx_nr_decoder_wait(decoder));
    nr_test_block block = nr_send_random(nr_format_at(20, 50), 1);
    const nr_test_slot test = nr_lay_out(decoder, &block, 1, (nr_handover){0});
    assert_ok(qcrx_nr_decoder_submit(decoder, &test.slot));
}
END_TEST

void add_nr_slot_checks(TCase *tests)
{
    tcase_add_test(tests, the_type_scale_and_place_of_llrs_change_nothing);
    tcase_add_test(tests, a_block_comes_out_the_same_alone_or_from_a_run_in_parts);
    tcase_add_test(tests, a_run_takes_more_blocks_than_a_slot_does);
    tcase_add_test(tests, any_decoder_takes_the_longest_transmission);
    tcase_add_test(tests, slots_in_flight_come_back_in_order);
    tcase_add_loop_test(tests, polling_brings_a_slot_to_its_end, 1, 3);
    tcase_add_test(tests, one_thread_may_submit_while_another_waits);
    tcase_add_test(tests, a_slot_may_be_empty_or_never_waited_for);
}
