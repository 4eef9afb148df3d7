/* The encoder on the card gives the host's bits. */
#include <stdlib.h>

#include "base/arith.h"
#include "ldpc/encoder/encoder.h"
#include "ldpc_cuda/encoder/encoder.h"
#include "measure/link/noisy_frames.h"
#include "support/decoding.h"
#include "support/device_memory.h"
#include "support/harness.h"

static void assert_encodes_as_the_host(const qcrx_code *code, size_t n_frames)
{
    const size_t message_bytes = bytes_for_bits(code->k), sent_bytes = bytes_for_bits(code->n_sent);
    uint8_t *messages = malloc(n_frames * message_bytes), *sent = malloc(n_frames * sent_bytes);
    ck_assert(messages && sent);
    for (size_t i = 0; i < n_frames; i++)
        random_message(messages + i * message_bytes, code->k, &(frame_draw){.seed = 1}, i);
    assert_ok(qcrx_encode(code, messages, n_frames, sent));

    gpu_encoder *encoder;
    assert_ok(gpu_encoder_create(&encoder, code, 2 * n_frames));
    uint8_t *found = device_junk(n_frames * sent_bytes);
    assert_ok(
        gpu_encoder_run(encoder, device_copy_of(messages, n_frames * message_bytes), n_frames, found, NULL));
    assert_device_holds(found, sent, n_frames * sent_bytes, code->name);
    gpu_encoder_destroy(encoder);
    device_free_all();
    free(messages);
    free(sent);
}

START_TEST(every_builtin_code)
{
    for (size_t i = 0; qcrx_code_builtin_name(i); i++) {
        qcrx_code *code = open_code(qcrx_code_builtin_name(i));
        assert_encodes_as_the_host(code, 1 + i % 3);
        qcrx_code_close(code);
    }
}
END_TEST

static const struct {
    const char *name;
    qcrx_code_options options;
} long_batches[] = {
    {"wifi-648-1/2", QCRX_CODE_OPTIONS_INIT},
    {"dvbs2-16200-1/2", QCRX_CODE_OPTIONS_INIT},
    {"nr-bg2-64", {sizeof(qcrx_code_options), .n_block_rows = 12, .n_message_bits = 501, .n_sent_bits = 999}},
};

START_TEST(batch_of_several_sectors)
{
    qcrx_code *code;
    assert_ok(qcrx_code_open(&code, long_batches[_i].name, &long_batches[_i].options));
    assert_encodes_as_the_host(code, 301);
    qcrx_code_close(code);
}
END_TEST

/* These plans have a dense part, and redundant checks. */
START_TEST(matrix_with_no_structure)
{
    qcrx_code *code = _i ? unstructured_code(1500, 2001) : unstructured_code(45, 700);
    ck_assert_uint_gt(code->encoder->dense.n_outputs, 0);
    assert_encodes_as_the_host(code, 1100);
    qcrx_code_close(code);
}
END_TEST

void add_tests(TCase *tests)
{
    require_gpu();
    tcase_add_test(tests, every_builtin_code);
    tcase_add_loop_test(tests, matrix_with_no_structure, 0, 2);
    tcase_add_loop_test(tests, batch_of_several_sectors, 0, COUNT_OF(long_batches));
}
