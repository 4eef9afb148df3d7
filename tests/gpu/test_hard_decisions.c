/* The second pass over hard decisions: on every kernel, in every kind of memory, and beside soft frames. */
#include <stdlib.h>

#include "base/arith.h"
#include "support/decoding.h"
#include "support/device_memory.h"
#include "support/hard_decisions.h"
#include "support/harness.h"

enum { N_ALGORITHMS = 2, N_ITERATIONS = LDPC_DEFAULT_ITERATIONS, HOPELESS_DB = -3, N_HOPELESS = 3 };

static const ldpc_overrides built_in = {.kernel = LDPC_KERNEL_BUILT_IN};

/* Every loop tries min-sum on its even turns, and `auto` on the odd ones. */
static qcrx_decoder_options options_of_turn(int turn)
{
    return (qcrx_decoder_options){.algorithm =
                                      turn % N_ALGORITHMS ? QCRX_ALGORITHM_AUTO : QCRX_ALGORITHM_MIN_SUM};
}

START_TEST(every_code_decodes_at_any_magnitude)
{
    assert_every_code_takes_hard_decisions(options_of_turn(_i), built_in);
}
END_TEST

START_TEST(erasures_and_a_few_soft_values_may_be_among_them)
{
    assert_hard_decisions_may_have_erasures(options_of_turn(_i), built_in);
}
END_TEST

START_TEST(soft_output_stays_in_the_units_of_the_input)
{
    assert_soft_output_has_units_of_hard_decisions(options_of_turn(_i), built_in);
}
END_TEST

/* Each list starts with a DVB code, whose offset erases a magnitude of 1. The shortened code puts the frames
 * after it at odd addresses. */
static const mixture_part families[] = {
    {.name = "dvbs2-64800-1/2"},
    {.name = "dvbs2-16200-2/3"},
    {.name = "wimax-2304-1/2", .options = {.n_message_bits = 1111}},
    {.name = "nr-bg1-384", .n_block_rows = 13},
    {.name = "nr-bg2-208"},
    {.name = "ccsds-ar4ja-4096-1/2"},
    {.name = "wifi-1944-1/2"},
    {.name = "wigig-672-3/4"},
    {.name = "ccsds-c2"},
    {0},
};
static const mixture_part quick_to_compile[] = {{.name = "dvbs2-16200-1/2"}, {.name = "wifi-648-1/2"}, {0}};

static void add_hard_parts(mixture *mix, const mixture_part *parts)
{
    for (; parts->name; parts++)
        mixture_add_hard_decisions(mix, *parts);
}

static const struct {
    const char *first_kernel;
    const mixture_part *parts;
    qcrx_schedule schedule;
    ldpc_kernel_choice choice, choice_alone;
} kernels[] = {
    {"long-frame", families, QCRX_SCHEDULE_LAYERED, LDPC_KERNEL_BUILT_IN, LDPC_KERNEL_BUILT_IN},
    {"table-driven", families, QCRX_SCHEDULE_LAYERED, LDPC_KERNEL_TABLE_DRIVEN, LDPC_KERNEL_TABLE_DRIVEN},
    {"flooding", families, QCRX_SCHEDULE_FLOODING, LDPC_KERNEL_BUILT_IN, LDPC_KERNEL_BUILT_IN},
    {"written-out", quick_to_compile, QCRX_SCHEDULE_LAYERED, LDPC_KERNEL_BEST, LDPC_KERNEL_TABLE_DRIVEN},
};

START_TEST(every_kernel_gives_the_same_in_a_mixed_batch_as_alone)
{
    const int kind = _i / N_ALGORITHMS;
    qcrx_decoder_options options = options_of_turn(_i);
    options.schedule = kernels[kind].schedule;
    options.max_batch_frames = 64;
    mixture mix = {.has_soft = true};
    add_hard_parts(&mix, kernels[kind].parts);
    qcrx_decoder *decoder = mixture_decoder(&mix, options, (ldpc_overrides){.kernel = kernels[kind].choice});
    const qcrx_batch batch = mixture_batch(&mix);
    assert_ok(qcrx_decoder_run(decoder, &batch));
    mixture_collect(&mix);
    ck_assert_uint_eq(count_lost_frames(&mix, decoder), 0);
    ck_assert_uint_gt(mix.frames[0].results[0].n_iterations, N_ITERATIONS);
    ck_assert_str_eq(qcrx_decoder_kernel_name(decoder, 0), kernels[kind].first_kernel);
    qcrx_decoder_destroy(decoder);
    assert_parts_match_alone(&mix, options, (ldpc_overrides){.kernel = kernels[kind].choice_alone});
    mixture_free(&mix);
}
END_TEST

/* Sum-product gets their LLRs as they came, and min-sum spends no second pass on them. */
START_TEST(soft_frames_that_fail_are_left_as_they_are)
{
    mixture mix = {.has_soft = true};
    mixture_add(&mix, "dvbs2-16200-2/3", N_HOPELESS, HOPELESS_DB);
    mixture_add_hard_decisions(&mix, (mixture_part){.name = "dvbs2-16200-2/3"});
    const qcrx_decoder_options options = options_of_turn(_i);
    mixture_decode(&mix, options, built_in);
    const test_frames *soft_frames = &mix.frames[0];
    const bool is_auto = options.algorithm == QCRX_ALGORITHM_AUTO;
    for (size_t i = 0; i < N_HOPELESS; i++)
        ck_assert_uint_eq(soft_frames->results[i].n_iterations, is_auto ? 2 * N_ITERATIONS : N_ITERATIONS);

    const size_t soft_bytes = N_HOPELESS * sizeof(float) * mix.codes[0]->n;
    qcrx_batch alone = test_frames_batch(soft_frames);
    alone.soft = malloc(soft_bytes);
    decode_batch(
        mix.codes[0], alone,
        (qcrx_decoder_options){.algorithm = is_auto ? QCRX_ALGORITHM_SUM_PRODUCT : QCRX_ALGORITHM_MIN_SUM},
        built_in);
    ck_assert_msg(memcmp(alone.soft, mix.soft[0], soft_bytes) == 0, "the soft values differ");
    free(alone.soft);
    mixture_free(&mix);
}
END_TEST

/* Decodes the mixture's batch from the host's memory, and then from the card's. */
static void assert_resident_batch_gives_the_same(mixture *mix, qcrx_decoder_options options)
{
    const qcrx_batch host = mixture_batch(mix);
    options.max_batch_frames = host.n_frames;
    qcrx_decoder *decoder = mixture_decoder(mix, options, built_in);
    qcrx_batch resident = host;
    resident.memory = QCRX_MEMORY_DEVICE;
    resident.llr = device_copy_of(host.llr, mix->n_llrs);
    resident.messages = device_junk(mix->n_message_bytes);
    resident.results = device_junk(host.n_frames * sizeof *host.results);
    resident.soft = host.soft ? device_junk(mix->n_soft * sizeof *host.soft) : NULL;
    assert_ok(qcrx_decoder_run(decoder, &resident)); /* First, so that the decoder has no copy of the LLRs. */
    assert_ok(qcrx_decoder_run(decoder, &host));
    qcrx_decoder_destroy(decoder);
    assert_device_holds(resident.llr, host.llr, mix->n_llrs, "LLRs");
    assert_device_holds(resident.results, host.results, host.n_frames * sizeof *host.results, "results");
    assert_device_holds(resident.messages, host.messages, mix->n_message_bytes, "messages");
    if (host.soft)
        assert_device_holds(resident.soft, host.soft, mix->n_soft * sizeof *host.soft, "soft values");
}

static void add_hard_and_soft_parts(mixture *mix)
{
    add_hard_parts(mix, families);
    mixture_add(mix, "nr-bg2-208", 5, HOPELESS_DB);
    mixture_add(mix, "wifi-1944-1/2", 9, 1);
}

START_TEST(llrs_on_the_card_are_not_written)
{
    mixture mix = {.has_soft = true};
    add_hard_and_soft_parts(&mix);
    assert_resident_batch_gives_the_same(&mix, options_of_turn(_i));
    mixture_free(&mix);
}
END_TEST

START_TEST(a_batch_may_have_more_frames_than_the_card_has_threads)
{
    mixture mix = {0};
    mixture_add(&mix, "ccsds-tc-128", 200000, 2);
    assert_resident_batch_gives_the_same(&mix, options_of_turn(1));
    mixture_free(&mix);
}
END_TEST

START_TEST(mapped_llrs_are_not_written)
{
    mixture mix = {.has_soft = true};
    add_hard_and_soft_parts(&mix);
    qcrx_decoder_options options = options_of_turn(_i);
    options.max_batch_frames = 20;
    qcrx_decoder *decoder =
        mixture_decoder(&mix, options, (ldpc_overrides){LDPC_KERNEL_BUILT_IN, .mapped_buffers = true});
    qcrx_batch batch = mixture_batch(&mix);
    void *pinned = NULL;
    assert_ok(qcrx_decoder_alloc(decoder, &pinned, mix.n_llrs));
    batch.llr = memcpy(pinned, batch.llr, mix.n_llrs);
    assert_ok(qcrx_decoder_run(decoder, &batch));
    ck_assert_msg(memcmp(pinned, mix.batch.llr, mix.n_llrs) == 0, "the LLRs were written");
    qcrx_decoder_free(decoder, pinned);
    qcrx_decoder_destroy(decoder);
    mixture_collect(&mix);
    assert_parts_match_alone(&mix, options, built_in);
    mixture_free(&mix);
}
END_TEST

void add_tests(TCase *tests)
{
    require_gpu();
    tcase_add_checked_fixture(tests, use_scratch_cache, device_free_all);
    tcase_add_loop_test(tests, erasures_and_a_few_soft_values_may_be_among_them, 0, N_ALGORITHMS);
    tcase_add_loop_test(tests, soft_output_stays_in_the_units_of_the_input, 0, N_ALGORITHMS);
    tcase_add_loop_test(tests, soft_frames_that_fail_are_left_as_they_are, 0, N_ALGORITHMS);
    tcase_add_loop_test(tests, llrs_on_the_card_are_not_written, 0, N_ALGORITHMS);
    tcase_add_loop_test(tests, mapped_llrs_are_not_written, 0, N_ALGORITHMS);
    tcase_add_test(tests, a_batch_may_have_more_frames_than_the_card_has_threads);
    tcase_add_loop_test(tests, every_code_decodes_at_any_magnitude, 0, N_ALGORITHMS);
    tcase_add_loop_test(tests, every_kernel_gives_the_same_in_a_mixed_batch_as_alone, 0,
                        N_ALGORITHMS * COUNT_OF(kernels));
}
