#include <float.h>
#include <math.h>

#include "base/arith.h"
#include "support/harness.h"
#include "support/nr/checks.h"
#include "support/nr/slots.h"
#include "support/nr/vectors.h"

enum { N_RANDOM_SLOTS = 5 };

START_TEST(known_blocks_decode_in_one_run_unless_they_cannot)
{
    const nr_vector *vectors = nr_read_vectors();
    nr_test_block blocks[N_NR_VECTORS];
    for (size_t i = 0; i < N_NR_VECTORS; i++) {
        blocks[i] = nr_send(vectors[i].format, vectors[i].payload);
        blocks[i].name = vectors[i].name;
    }
    nr_decode(nr_default_decoder(), blocks, N_NR_VECTORS);
    for (size_t i = 0; i < N_NR_VECTORS; i++)
        (vectors[i].decodes_alone ? assert_nr_good : assert_nr_failed)(&blocks[i]);
}
END_TEST

START_TEST(random_allocations_decode_through_noise)
{
    nr_test_block blocks[40];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        const uint64_t seed = _i * COUNT_OF(blocks) + i;
        blocks[i] = nr_send_random(nr_random_format(seed, i % 8 ? 20 : 275), seed);
        nr_add_noise(&blocks[i], NR_EASY_MARGIN_DB, seed);
    }
    nr_decode(nr_default_decoder(), blocks, COUNT_OF(blocks));
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        assert_nr_good(&blocks[i]);
        ck_assert_uint_eq(blocks[i].result.n_transmissions, 1);
        ck_assert_uint_eq(blocks[i].result.n_code_blocks_skipped, 0);
    }
}
END_TEST

static void assert_counts_add_up(const nr_test_block *block)
{
    unsigned n_failed = 0, n_iterations = 0;
    for (size_t i = 0, n = nr_layout_of(&block->format).n_code_blocks; i < n; i++) {
        n_failed += !block->code_block_results[i].ok;
        n_iterations = MAX(n_iterations, block->code_block_results[i].n_iterations);
    }
    ck_assert_uint_eq(block->result.n_code_blocks_failed, n_failed);
    ck_assert_uint_eq(block->result.n_iterations, n_iterations);
    ck_assert_int_eq(block->result.ok, n_failed == 0);
}

START_TEST(in_the_waterfall_a_block_is_good_only_if_it_is_right)
{
    nr_test_block blocks[100];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = nr_send_random(nr_random_format(1000 + i, 16), i);
        nr_add_noise(&blocks[i], 1, i);
    }
    nr_decode(nr_default_decoder(), blocks, COUNT_OF(blocks));
    size_t n_good = 0;
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        if (blocks[i].result.ok)
            assert_nr_good(&blocks[i]);
        assert_counts_add_up(&blocks[i]);
        n_good += blocks[i].result.ok;
    }
    ck_assert_msg(n_good > 20 && n_good < 80, "%zu good blocks are no waterfall", n_good);
}
END_TEST

/* No allocation gives these. Neighbouring code blocks then share a byte of the payload. */
START_TEST(blocks_need_not_be_whole_bytes)
{
    static const uint32_t sizes[] = {25, 31, 3823, 3825, 8425 + 1, 3 * 8001 - 24, 9 * 8003 - 24};
    nr_test_block blocks[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        qcrx_nr_format format = nr_format_at(10, 1);
        format.tb_size_bits = sizes[i];
        format.qm = format.scrambled = 1;
        format.n_sent_bits = 2 * sizes[i] + 101;
        blocks[i] = nr_send_random(format, i);
    }
    nr_decode(nr_default_decoder(), blocks, COUNT_OF(blocks));
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        assert_nr_good(&blocks[i]);
}
END_TEST

/* Sizes that grow by less than the lifting sizes do, which reach all but the very least of those. */
START_TEST(every_lifting_size_decodes_and_none_passes_silence)
{
    nr_test_block *blocks = nr_test_memory(200 * sizeof *blocks);
    size_t n_blocks = 0;
    for (uint32_t size = 24; size <= (_i == 1 ? 8424 : 3824); size += 1 + size / 18) {
        qcrx_nr_format format = nr_format_at(0, 1);
        format.base_graph = _i;
        format.tb_size_bits = size;
        format.n_sent_bits = 2 * (size + 24) + 2 * (size % 7) * (size / 4);
        blocks[n_blocks++] = nr_send_random(format, size);
    }
    qcrx_nr_decoder *decoder = nr_default_decoder();
    nr_decode(decoder, blocks, n_blocks);
    for (size_t i = 0; i < n_blocks; i++) {
        assert_nr_good(&blocks[i]);
        memset(blocks[i].llr, 0, blocks[i].n_llrs * sizeof(float));
    }
    nr_decode_as(decoder, blocks, n_blocks, (nr_handover){.max_iterations = 2});
    for (size_t i = 0; i < n_blocks; i++)
        assert_nr_failed(&blocks[i]);
}
END_TEST

/* All zeros pass every CRC and every parity check, and are what a decoder makes of bits that it was not told.
 */
START_TEST(zeros_pass_only_if_they_were_received)
{
    enum { WHOLE, RV_1, RV_2, TOO_SHORT, SILENT, N_CASES };
    const qcrx_nr_format formats[] = {nr_format_at(9, 2), nr_format_at(9, 18), nr_format_at(24, 40)};
    qcrx_nr_decoder *decoder = nr_default_decoder();
    for (size_t f = 0; f < COUNT_OF(formats); f++) {
        const uint8_t *zeros = nr_test_memory(bytes_for_bits(formats[f].tb_size_bits));
        qcrx_nr_format too_short = formats[f];
        too_short.n_sent_bits = (uint32_t)round_up(too_short.tb_size_bits * 9 / 10, too_short.qm);
        nr_test_block blocks[2 * N_CASES] = {nr_send(formats[f], zeros)};
        blocks[RV_1] = nr_resend(&blocks[WHOLE], 1);
        blocks[RV_2] = nr_resend(&blocks[WHOLE], 2);
        blocks[TOO_SHORT] = nr_send(too_short, zeros);
        blocks[SILENT] = nr_resend(&blocks[WHOLE], 0);
        memset(blocks[SILENT].llr, 0, blocks[SILENT].n_llrs * sizeof(float));
        for (size_t i = 0; i < N_CASES; i++) {
            blocks[N_CASES + i] = nr_code_block_of(&blocks[i], 0);
            blocks[N_CASES + i].code_block.crc = QCRX_NR_CRC_NONE;
        }
        nr_decode(decoder, blocks, COUNT_OF(blocks));
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            (i % N_CASES == WHOLE ? assert_nr_good : assert_nr_failed)(&blocks[i]);
    }
}
END_TEST

START_TEST(code_blocks_decode_as_they_do_in_their_transport_block)
{
    qcrx_nr_format formats[] = {nr_format_at(3, 2), nr_format_at(12, 20), nr_format_at(20, 61),
                                nr_format_at(2, 150)};
    formats[2].rv = 3;
    formats[2].n_ref_bits = 14001;
    qcrx_nr_decoder *decoder = nr_default_decoder();
    for (size_t f = 0; f < COUNT_OF(formats); f++) {
        nr_test_block blocks[8] = {nr_send_random(formats[f], f)};
        nr_add_noise(&blocks[0], NR_EASY_MARGIN_DB, f);
        const uint32_t n_code_blocks = nr_layout_of(&formats[f]).n_code_blocks;
        ck_assert_uint_lt(n_code_blocks, COUNT_OF(blocks));
        for (uint32_t i = 0; i < n_code_blocks; i++)
            blocks[1 + i] = nr_code_block_of(&blocks[0], i);
        nr_decode(decoder, blocks, 1 + n_code_blocks);
        for (size_t i = 0; i <= n_code_blocks; i++)
            assert_nr_good(&blocks[i]);

        /* Under another CRC the bits are the same, but not the verdict. */
        qcrx_nr_crc *crc = &blocks[1].code_block.crc;
        *crc = *crc == QCRX_NR_CRC_24A ? QCRX_NR_CRC_24B : QCRX_NR_CRC_24A;
        nr_decode(decoder, &blocks[1], 1);
        ck_assert(!blocks[1].result.ok && blocks[1].result.parity_ok && nr_is_right(&blocks[1]));
    }
}
END_TEST

static void set_magnitudes(nr_test_block *block, float magnitude)
{
    for (size_t i = 0; i < block->n_llrs; i++)
        block->llr[i] = copysignf(magnitude, block->llr[i]);
}

/* Each bit is sent about 100 times. */
START_TEST(repeats_are_summed_before_they_are_rounded_or_clipped)
{
    static const struct {
        const char *name;
        float magnitude;
        nr_handover handover;
    } cases[] = {
        {"int8 from -128 to 127", 1e9f, {.llr_type = QCRX_NR_LLR_INT8}},
        {"int16 at its limits", 1e9f, {.llr_type = QCRX_NR_LLR_INT16}},
        {"the largest floats", FLT_MAX, {.llr_type = QCRX_NR_LLR_FLOAT}},
        {"infinities", INFINITY, {.llr_type = QCRX_NR_LLR_FLOAT}},
        {"int8 of a quarter step", 1.0f / 32, {.llr_type = QCRX_NR_LLR_INT8, .llr_scale = 1.0f / 256}},
        {"floats of a quarter step", 1.0f / 32, {.llr_type = QCRX_NR_LLR_FLOAT}},
    };
    qcrx_nr_format format = nr_format_at(0, 1);
    format.n_sent_bits = 100 * nr_layout_of(&format).n_buffer_bits;
    format.scrambled = format.c_init = 1;
    qcrx_nr_decoder *decoder = nr_default_decoder();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        nr_test_block block = nr_send_random(format, i);
        block.name = cases[i].name;
        set_magnitudes(&block, cases[i].magnitude);
        nr_decode_as(decoder, &block, 1, cases[i].handover);
        assert_nr_good(&block);
    }
}
END_TEST

START_TEST(a_nan_counts_as_zero_and_is_reported)
{
    qcrx_nr_decoder *decoder = nr_default_decoder();
    nr_test_block blocks[] = {nr_send_random(nr_format_at(5, 4), 1), nr_send_random(nr_format_at(20, 50), 2)};
    blocks[1].llr[30001] = blocks[1].llr[30002] = blocks[1].llr[blocks[1].n_llrs - 1] = NAN;
    nr_test_slot test = nr_lay_out(decoder, blocks, 2, (nr_handover){.llr_type = QCRX_NR_LLR_FLOAT});
    assert_fails(qcrx_nr_decoder_run(decoder, &test.slot), QCRX_ERR_INPUT,
                 "transport block 1: LLR 30001 is NaN");
    nr_collect(&test);
    assert_nr_good(&blocks[0]);
    assert_nr_good(&blocks[1]);

    blocks[1] = nr_resend(&blocks[1], 0);
    nr_decode_as(decoder, blocks, 2, test.handover);
}
END_TEST

static const qcrx_decoder_options methods[] = {
    {.algorithm = QCRX_ALGORITHM_MIN_SUM},
    {.algorithm = QCRX_ALGORITHM_SUM_PRODUCT},
    {.algorithm = QCRX_ALGORITHM_MIN_SUM, .schedule = QCRX_SCHEDULE_FLOODING},
    {.algorithm = QCRX_ALGORITHM_SUM_PRODUCT, .schedule = QCRX_SCHEDULE_FLOODING},
    {.algorithm = QCRX_ALGORITHM_MIN_SUM, .offset = 0.25f},
    {.algorithm = QCRX_ALGORITHM_MIN_SUM, .no_early_stop = 1},
    {.algorithm = QCRX_ALGORITHM_AUTO},
};

START_TEST(every_method_decodes_within_the_calls_iterations)
{
    enum { DECODERS_LIMIT = 6, N_EASY = 6, HOPELESS = N_EASY, SILENT };
    qcrx_decoder_options options = methods[_i];
    options.max_iterations = DECODERS_LIMIT;
    qcrx_nr_decoder *decoder = nr_make_decoder(options, 32, 1);
    nr_test_block blocks[SILENT + 1];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = nr_send_random(nr_format_at(3 * i + 2, 4 * i + 3), i);
        nr_add_noise(&blocks[i], i < N_EASY ? NR_EASY_MARGIN_DB : NR_HOPELESS_MARGIN_DB, i);
    }
    set_magnitudes(&blocks[SILENT], 0);
    const unsigned n_passes = options.algorithm == QCRX_ALGORITHM_AUTO ? 2 : 1;
    static const uint32_t limits[] = {0, 2, 2 * DECODERS_LIMIT};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        nr_decode_as(decoder, blocks, COUNT_OF(blocks), (nr_handover){.max_iterations = limits[i]});
        ck_assert_uint_eq(blocks[HOPELESS].result.n_iterations,
                          n_passes * (limits[i] ? limits[i] : DECODERS_LIMIT));
        assert_nr_failed(&blocks[HOPELESS]);
        assert_nr_failed(&blocks[SILENT]);
    }
    for (size_t i = 0; i < N_EASY; i++) {
        assert_nr_good(&blocks[i]);
        ck_assert_int_eq(blocks[i].result.n_iterations == 2 * DECODERS_LIMIT, options.no_early_stop);
    }
}
END_TEST

void add_nr_decoding_checks(TCase *tests)
{
    tcase_add_test(tests, known_blocks_decode_in_one_run_unless_they_cannot);
    add_sweep(tests, random_allocations_decode_through_noise, N_RANDOM_SLOTS);
    tcase_add_test(tests, in_the_waterfall_a_block_is_good_only_if_it_is_right);
    tcase_add_test(tests, blocks_need_not_be_whole_bytes);
    tcase_add_loop_test(tests, every_lifting_size_decodes_and_none_passes_silence, 1, 3);
    tcase_add_test(tests, zeros_pass_only_if_they_were_received);
    tcase_add_test(tests, code_blocks_decode_as_they_do_in_their_transport_block);
    tcase_add_test(tests, repeats_are_summed_before_they_are_rounded_or_clipped);
    tcase_add_test(tests, a_nan_counts_as_zero_and_is_reported);
    tcase_add_loop_test(tests, every_method_decodes_within_the_calls_iterations, 0, COUNT_OF(methods));
}
