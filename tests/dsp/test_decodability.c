/* What is judged undecodable must be so, and what is far too weak must be judged so. */
#include <math.h>

#include "base/arith.h"
#include "base/random.h"
#include "qcrx/decoder.h"
#include "rx/dsp/demod/decodability.h"
#include "support/harness.h"

enum { MAX_BITS = 64800 };

static qcrx_code *code;
static size_t n_bits;
static uint8_t sent[MAX_BITS / 8];
static float noise[MAX_BITS];
static int8_t llr[MAX_BITS];

static const struct code_case {
    const char *name;
    double threshold_db; /* The Es/N0 of QPSK at which about half the codewords decode. */
} cases[] = {
    {"dvbs2-64800-1/4", -2.95}, {"dvbs2-64800-9/10", 6.25}, {"dvbs2-16200-1/4", -4.0},
    {"dvbs2-16200-2/3", 2.9},   {"dvbs2-16200-8/9", 6.05},  {"ccsds-c2", 5.9},
};

static void open_code(const char *name)
{
    assert_ok(qcrx_code_open(&code, name, NULL));
    n_bits = qcrx_code_sent_bits(code);
}

static void close_code(void)
{
    qcrx_code_close(code);
}

static void draw_codeword(uint64_t seed)
{
    uint8_t message[MAX_BITS / 8];
    random_fill_bytes(message, sizeof message, (random_sequence){.seed = seed});
    assert_ok(qcrx_encode(code, message, 1, sent));
    random_fill_normals(noise, MAX_BITS, (random_sequence){.seed = seed, .purpose = 1});
}

/* The demapper takes the Es/N0 to be `believed_db`. */
static void make_llrs(double esn0_db, double believed_db)
{
    const double deviation = pow(10, -esn0_db / 20);
    const double steps = 2 * pow(10, believed_db / 10) * QCRX_LLR_STEPS_PER_UNIT;
    for (size_t i = 0; i < n_bits; i++) {
        const double received = (get_bit(sent, i) ? -1 : 1) + deviation * noise[i];
        llr[i] = (int8_t)lround(fmax(fmin(steps * received, INT8_MAX), -INT8_MAX));
    }
}

START_TEST(far_too_weak_is_undecodable)
{
    const struct code_case *c = &cases[_i];
    open_code(c->name);
    for (int deficit_db = 3; deficit_db <= 10; deficit_db++) {
        draw_codeword(deficit_db);
        make_llrs(c->threshold_db - deficit_db, c->threshold_db - deficit_db);
        ck_assert_msg(is_undecodable(code, llr), "%s, %d dB under", c->name, deficit_db);
    }
}
END_TEST

START_TEST(the_threshold_is_spared_however_bad_the_noise_seems)
{
    const struct code_case *c = &cases[_i];
    open_code(c->name);
    for (int error_db = 0; error_db <= 6; error_db++) {
        draw_codeword(error_db);
        make_llrs(c->threshold_db, c->threshold_db - error_db);
        ck_assert_msg(!is_undecodable(code, llr), "%s, believed %d dB worse", c->name, error_db);
    }
}
END_TEST

/* Short codes sometimes decode below capacity, and these have every shape of matrix. */
START_TEST(nothing_that_decodes_is_judged_undecodable)
{
    open_code((const char *[]){"wifi-648-1/2", "wimax-576-5/6", "ccsds-ar4ja-1024-1/2", "nr-bg2-16"}[_i]);
    qcrx_decoder *decoder;
    qcrx_decoder_options options = QCRX_DECODER_OPTIONS_INIT;
    options.backend = QCRX_BACKEND_CPU;
    assert_ok(qcrx_decoder_create(&decoder, (const qcrx_code *[]){code}, 1, &options));
    size_t n_decoded = 0;
    for (int seed = 0; seed < 200; seed++) {
        const double esn0_db = 0.06 * seed - 5;
        draw_codeword(seed);
        make_llrs(esn0_db, esn0_db - seed % 5);
        uint8_t message[MAX_BITS / 8];
        qcrx_frame_result result;
        qcrx_batch batch = QCRX_BATCH_INIT;
        batch.n_frames = 1;
        batch.llr = llr;
        batch.messages = message;
        batch.results = &result;
        assert_ok(qcrx_decoder_run(decoder, &batch));
        n_decoded += result.parity_ok;
        ck_assert_msg(!(result.parity_ok && is_undecodable(code, llr)), "seed %d", seed);
    }
    ck_assert_uint_gt(n_decoded, 0);
    qcrx_decoder_destroy(decoder);
}
END_TEST

START_TEST(erasures_count_only_once_the_message_cannot_fit)
{
    open_code(cases[_i].name);
    draw_codeword(1);
    make_llrs(12, 12);
    const size_t n_message_bits = qcrx_code_message_bits(code);
    memset(llr + n_message_bits, 0, n_bits - n_message_bits);
    ck_assert(!is_undecodable(code, llr));
    memset(llr, 0, n_message_bits / 4);
    ck_assert(is_undecodable(code, llr));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, close_code);
    tcase_add_loop_test(tests, far_too_weak_is_undecodable, 0, COUNT_OF(cases));
    tcase_add_loop_test(tests, the_threshold_is_spared_however_bad_the_noise_seems, 0, COUNT_OF(cases));
    tcase_add_loop_test(tests, nothing_that_decodes_is_judged_undecodable, 0, 4);
    tcase_add_loop_test(tests, erasures_count_only_once_the_message_cannot_fit, 0, COUNT_OF(cases));
}
