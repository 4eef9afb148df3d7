/* A frame source on the card draws the frames that the host draws, and counts what is wrong with them. */
#include <stdlib.h>

#include "base/arith.h"
#include "measure/link/noisy_frames.h"
#include "support/decoding.h"
#include "support/harness.h"

enum { N_FRAMES = 45, FIRST_DECODED = 7 };

/* Its length is a multiple of no QAM symbol's. */
/* clang-format off */
#define ODD_CODE "nr-bg2-64", {sizeof(qcrx_code_options), .n_message_bits = 501, .n_sent_bits = 999}
/* clang-format on */

static const struct {
    const char *name;
    qcrx_code_options options;
    double esn0_db; /* Where some frames fail and some do not. */
    channel_model channel;
} cases[] = {
    {"wifi-648-1/2", QCRX_CODE_OPTIONS_INIT, -1.8, {0}},
    {ODD_CODE, -1.8, {0}},
    {ODD_CODE, 0.3, {MODULATION_BPSK, INTERLEAVER_RANDOM, FADING_RAYLEIGH, 1, LLR_EXACT}},
    {ODD_CODE, 3, {MODULATION_QPSK, INTERLEAVER_NONE, FADING_RAYLEIGH, COHERENCE_WHOLE_FRAME, LLR_EXACT}},
    {ODD_CODE, 6.8, {MODULATION_8PSK, INTERLEAVER_BLOCK, FADING_RAYLEIGH, 7, LLR_EXACT}},
    {ODD_CODE, 6.5, {MODULATION_16QAM, INTERLEAVER_NONE, FADING_NONE, 1, LLR_EXACT}},
    {ODD_CODE, 13, {MODULATION_64QAM, INTERLEAVER_RANDOM, FADING_RAYLEIGH, 1, LLR_MAX_LOG}},
    {ODD_CODE, 15, {MODULATION_256QAM, INTERLEAVER_BLOCK, FADING_NONE, 1, LLR_MAX_LOG}},
    {ODD_CODE, 21.5, {MODULATION_1024QAM, INTERLEAVER_NONE, FADING_RAYLEIGH, 10, LLR_EXACT}},
};

/* The card's logarithms and sines are its own, so a rare LLR rounds the other way. */
static void assert_nearly_equal(const int8_t *found, const int8_t *expected, size_t count)
{
    size_t n_different = 0;
    int largest_difference = 0;
    for (size_t i = 0; i < count; i++) {
        n_different += found[i] != expected[i];
        largest_difference = MAX(largest_difference, abs(found[i] - expected[i]));
    }
    ck_assert_int_le(largest_difference, 1);
    ck_assert_uint_le(n_different, count / 1000);
}

static void assert_outcomes_match(const frame_outcome *outcomes, const test_frames *frames)
{
    for (size_t i = FIRST_DECODED; i < N_FRAMES; i++) {
        const size_t first = i * frames->message_bytes;
        ck_assert_uint_eq(
            outcomes[i].n_bit_errors,
            count_bit_errors(frames->messages + first, frames->decoded + first, frames->message_bytes));
        ck_assert_mem_eq(&outcomes[i].result, &frames->results[i], sizeof *frames->results);
    }
    ck_assert_uint_gt(test_frames_wrong(frames), 0);
    ck_assert_uint_lt(test_frames_wrong(frames), N_FRAMES);
}

START_TEST(frames_match_the_hosts)
{
    qcrx_code *code;
    assert_ok(qcrx_code_open(&code, cases[_i].name, &cases[_i].options));
    qcrx_decoder *decoder = make_test_decoder(
        (const qcrx_code *[]){code}, 1, (qcrx_decoder_options){.max_iterations = 10}, (ldpc_overrides){0});

    const frame_draw draw = {
        .seed = 5, .point = 3, channel_sigma(cases[_i].esn0_db), UINT32_MAX - 9, N_FRAMES, cases[_i].channel};
    test_frames host = test_frames_make(code, N_FRAMES, 0, 0), card = test_frames_make(code, N_FRAMES, 0, 0);
    assert_ok(noisy_frames_draw(host.messages, host.llr, code, &draw));

    void *source;
    double seconds;
    frame_outcome outcomes[N_FRAMES];
    assert_ok(cuda_frame_source.create(&source, &(frame_source_setup){code, decoder, N_FRAMES, 0, 1}));
    assert_ok(cuda_frame_source.draw(source, &draw));
    assert_ok(cuda_frame_source.download(source, N_FRAMES, card.llr, card.messages));
    ck_assert_mem_eq(card.messages, host.messages, N_FRAMES * host.message_bytes);
    assert_nearly_equal(card.llr, host.llr, N_FRAMES * host.n_sent);

    assert_ok(cuda_frame_source.upload(source, N_FRAMES, host.llr, &seconds));
    assert_ok(cuda_frame_source.decode(source, FIRST_DECODED, N_FRAMES - FIRST_DECODED, &seconds));
    assert_ok(cuda_frame_source.count(source, N_FRAMES, outcomes));
    const qcrx_batch batch = test_frames_batch(&host);
    assert_ok(qcrx_decoder_run(decoder, &batch));
    assert_outcomes_match(outcomes, &host);

    cuda_frame_source.destroy(source);
    test_frames_free(&host);
    test_frames_free(&card);
    qcrx_decoder_destroy(decoder);
    qcrx_code_close(code);
}
END_TEST

void add_tests(TCase *tests)
{
    require_gpu();
    tcase_add_loop_test(tests, frames_match_the_hosts, 0, COUNT_OF(cases));
}
