/* Unwrapped codes: their encoder, and the CPU's pipelined decoder. */
#include <stdlib.h>

#include "base/arith.h"
#include "ldpc/convolutional/decoder.h"
#include "measure/link/noisy_frames.h"
#include "support/convolutional_streams.h"
#include "support/frames.h"
#include "support/harness.h"

enum { N_STREAMS = 2 };

static const struct {
    const char *name;
    double ebn0_db;
} codes[] = {
    {"wifi-648-1/2", 3.0},    {"wimax-576-3/4b", 4.5}, {"wigig-672-13/16", 5.0},      {"nr-bg1-16", 2.5},
    {"nr-bg2-10", 3.0},       {"ccsds-tc-128", 5.0},   {"ccsds-ar4ja-1024-1/2", 3.0}, {"ccsds-c2", 4.5},
    {"dvbs2-16200-5/6", 4.0},
};

static bool checks_hold(const convolutional_encoder *encoder)
{
    const qcrx_code *block = encoder->code->block;
    uint8_t *sums = calloc(block->m, 1), any_odd = 0;
    for (uint32_t c = 0; c < block->n_circulants; c++) {
        const ldpc_circulant edge = block->circulants[c];
        const uint8_t *bits = encoder->code->delay[c] ? encoder->before : encoder->latest;
        for (uint32_t i = 0; i < block->z; i++)
            sums[edge.row * block->z + i] ^= bits[edge.column * block->z + (i + edge.shift) % block->z];
    }
    for (uint32_t check = 0; check < block->m; check++)
        any_odd |= sums[check];
    free(sums);
    return !any_odd;
}

START_TEST(every_builtin_code_unwraps_and_satisfies_its_checks)
{
    for (size_t i = 0; qcrx_code_builtin_name(i); i++) {
        qcrx_code *block = open_code(qcrx_code_builtin_name(i));
        ldpc_unwrapped code;
        convolutional_encoder encoder;
        assert_ok(ldpc_unwrap(&code, block));
        assert_ok(convolutional_encoder_init(&encoder, &code));
        ck_assert_uint_eq(code.k, block->k);
        ck_assert_ptr_nonnull(memchr(code.delay, 1, block->n_circulants));
        uint8_t *message = malloc(bytes_for_bits(code.k));
        for (uint64_t frame = 0; frame < 2; frame++) {
            random_message(message, code.k, &(frame_draw){.seed = i}, frame);
            convolutional_encoder_push(&encoder, message);
            ck_assert_msg(checks_hold(&encoder), "%s, frame %u", block->name, (unsigned)frame);
        }
        free(message);
        convolutional_encoder_free(&encoder);
        ldpc_unwrapped_free(&code);
        qcrx_code_close(block);
    }
}
END_TEST

START_TEST(streams_decode_from_first_frame_to_last)
{
    test_streams s;
    test_streams_make(&s, codes[_i / 2].name, N_STREAMS, codes[_i / 2].ebn0_db);
    convolutional_setup setup = test_streams_setup(&s, N_STREAMS);
    setup.options.algorithm = _i % 2 ? QCRX_ALGORITHM_MIN_SUM : QCRX_ALGORITHM_SUM_PRODUCT;
    test_streams_decode(&s, &setup);
    for (size_t stream = 0; stream < N_STREAMS; stream++)
        for (size_t frame = 0; frame < STREAM_FRAMES; frame++) {
            const size_t at = stream * STREAM_STEPS + frame;
            ck_assert_msg(test_streams_is_right(&s, at), "%s: frame %zu is wrong", s.block->name, frame);
            ck_assert_msg(s.results[at + STREAM_ITERATIONS].parity_ok, "%s: frame %zu failed", s.block->name,
                          frame);
        }
    test_streams_free(&s);
}
END_TEST

START_TEST(output_depends_on_neither_step_size_nor_instruction_set_nor_history)
{
    test_streams s;
    test_streams_make(&s, "wifi-648-1/2", N_STREAMS, 0.5);
    convolutional_setup setup = test_streams_setup(&s, 1);
    test_streams_decode(&s, &setup);

    convolutional_decoder decoder;
    setup.options.no_simd = true;
    assert_ok(convolutional_decoder_open(&decoder, &setup));
    uint8_t *message = malloc(s.message_bytes);
    for (size_t step = 0; step < 2 * (size_t)STREAM_STEPS; step++) {
        const size_t at = step % STREAM_STEPS;
        qcrx_frame_result result;
        if (step == STREAM_STEPS)
            assert_ok(convolutional_decoder_reset(&decoder));
        assert_ok(convolutional_decoder_push(
            &decoder, &(convolutional_batch){1, s.llr + at * s.block->n_sent, message, &result}, NULL));
        ck_assert_mem_eq(message, s.decoded + at * s.message_bytes, s.message_bytes);
        ck_assert_int_eq(result.parity_ok, s.results[at].parity_ok);
    }
    free(message);
    convolutional_decoder_close(&decoder);
    test_streams_free(&s);
}
END_TEST

START_TEST(a_silent_frame_fails_and_the_stream_recovers)
{
    const size_t lost = 1;
    test_streams s;
    test_streams_make(&s, "wifi-648-1/2", N_STREAMS, 4.0);
    memset(s.llr + lost * s.block->n_sent, 0, s.block->n_sent);
    const convolutional_setup setup = test_streams_setup(&s, 1);
    test_streams_decode(&s, &setup);
    ck_assert(!s.results[lost + STREAM_ITERATIONS].parity_ok);
    for (size_t frame = 0; frame < STREAM_FRAMES; frame++)
        ck_assert(test_streams_is_right(&s, frame) || !s.results[frame + STREAM_ITERATIONS].parity_ok);
    for (size_t frame = lost + 2; frame < STREAM_FRAMES; frame++)
        ck_assert(test_streams_is_right(&s, frame) && s.results[frame + STREAM_ITERATIONS].parity_ok);
    test_streams_free(&s);
}
END_TEST

START_TEST(what_a_pipeline_cannot_do_is_refused)
{
    test_streams s;
    test_streams_make(&s, "ccsds-tc-128", N_STREAMS, 4.0);
    convolutional_decoder decoder;
    convolutional_setup setup = test_streams_setup(&s, 1);
    setup.options.max_iterations = CONVOLUTIONAL_MAX_ITERATIONS + 1;
    assert_fails(convolutional_decoder_open(&decoder, &setup), QCRX_ERR_ARGUMENT, "at most 1000 iterations");
    setup.options.schedule = QCRX_SCHEDULE_FLOODING;
    assert_fails(convolutional_decoder_open(&decoder, &setup), QCRX_ERR_ARGUMENT, "only the layered");
    convolutional_decoder_close(&decoder);
    test_streams_free(&s);
}
END_TEST

START_TEST(even_the_shortest_code_finds_its_tail)
{
    enum { N_TAILS = 2000 };
    qcrx_code *block = open_code("nr-bg2-2");
    ldpc_unwrapped code;
    assert_ok(ldpc_unwrap(&code, block));
    const size_t n_llrs = (size_t)CONVOLUTIONAL_TAIL_FRAMES * block->n_sent;
    uint8_t *zeros = calloc(n_llrs, 1);
    int8_t *llr = malloc(n_llrs);
    size_t n_found = 0;
    for (uint64_t i = 0; i < N_TAILS; i++) {
        noisy_llr(llr, zeros, n_llrs, &(frame_draw){.seed = 1, .sigma = noise_sigma(block, 2.0)}, i);
        n_found += convolutional_find_tail(&code, llr) != CONVOLUTIONAL_TAIL_ABSENT;
    }
    ck_assert_uint_eq(n_found, N_TAILS);
    free(zeros);
    free(llr);
    ldpc_unwrapped_free(&code);
    qcrx_code_close(block);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, even_the_shortest_code_finds_its_tail);
    tcase_add_test(tests, every_builtin_code_unwraps_and_satisfies_its_checks);
    tcase_add_loop_test(tests, streams_decode_from_first_frame_to_last, 0, 2 * COUNT_OF(codes));
    tcase_add_test(tests, output_depends_on_neither_step_size_nor_instruction_set_nor_history);
    tcase_add_test(tests, a_silent_frame_fails_and_the_stream_recovers);
    tcase_add_test(tests, what_a_pipeline_cannot_do_is_refused);
}
