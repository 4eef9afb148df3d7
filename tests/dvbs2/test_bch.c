/* BCH and the check stage. tests/e2e/test_tx.py compares the encoder with GNU Radio's. */
#include "base/arith.h"
#include "base/random.h"
#include "rx/dvbs2/stream/bch.h"
#include "rx/dvbs2/stream/bit_layer.h"
#include "support/harness.h"

enum { MAX_BYTES = BBFRAME_MAX_BYTES + BCH_MAX_PARITY_BYTES };

static const struct code_case {
    bool is_short;
    unsigned n_bits, n_bbframe_bits;
    int max_errors;
} cases[] = {
    {false, 16200, 16008, 12}, {false, 43200, 43040, 10}, {false, 48600, 48408, 12},
    {false, 54000, 53840, 10}, {false, 57600, 57472, 8},  {false, 58320, 58192, 8},
    {true, 3240, 3072, 12},    {true, 14400, 14232, 12},  {false, 43200, 43008, 12},
};

static const bch_code *code_of(const struct code_case *c)
{
    return bch_code_for(c->is_short ? 16200 : 64800, c->max_errors);
}

static const bch_code *make_codeword(const struct code_case *c, uint8_t *codeword, dvbs2_bbframe *frame)
{
    const bch_code *code = code_of(c);
    frame->n_bytes = c->n_bbframe_bits / 8;
    random_fill_bytes(frame->bytes, frame->n_bytes, (random_sequence){.seed = c->n_bits});
    bbheader_write(&(bbheader){.data_bits = 800}, frame->bytes);
    bbframe_scramble(codeword, frame->bytes, frame->n_bytes);
    bch_encode(code, codeword, c->n_bits / 8);
    return code;
}

/* One in each of `count` equal parts, so that they differ. */
static void add_errors(uint8_t *codeword, size_t n_bits, int count, uint64_t seed)
{
    for (int i = 0; i < count; i++) {
        const size_t part_bits = n_bits / count;
        xor_bit(codeword,
                i * part_bits + random_block((random_sequence){.seed = seed}, i).word[0] % part_bits, 1);
    }
}

START_TEST(corrects_up_to_its_limit_and_refuses_more)
{
    const struct code_case *c = &cases[_i];
    uint8_t sent[MAX_BYTES], received[MAX_BYTES];
    dvbs2_bbframe frame;
    const bch_code *code = make_codeword(c, sent, &frame);
    ck_assert_uint_eq(bch_parity_bits(code), c->n_bits - c->n_bbframe_bits);
    for (int n_errors = 0; n_errors < 3 * c->max_errors; n_errors++) {
        memcpy(received, sent, c->n_bits / 8);
        add_errors(received, c->n_bits, n_errors, n_errors);
        const bool correctable = n_errors <= c->max_errors;
        ck_assert_int_eq(bch_decode(code, received, c->n_bits / 8),
                         correctable ? n_errors : BCH_UNCORRECTABLE);
        if (!correctable)
            add_errors(received, c->n_bits, n_errors, n_errors);
        ck_assert_mem_eq(received, sent, c->n_bits / 8);
    }
}
END_TEST

START_TEST(corrects_the_first_and_last_bits)
{
    const struct code_case *c = &cases[_i];
    uint8_t codeword[MAX_BYTES];
    dvbs2_bbframe sent, received;
    make_codeword(c, codeword, &sent);
    xor_bit(codeword, 0, 1);
    xor_bit(codeword, c->n_bits - 1, 1);
    ck_assert(dvbs2_check(code_of(c), c->n_bits, codeword, (qcrx_frame_result){0}, &received));
    ck_assert_uint_eq(received.n_bytes, sent.n_bytes);
    ck_assert_mem_eq(received.bytes, sent.bytes, sent.n_bytes);
}
END_TEST

START_TEST(trusts_the_last_correction_only_after_convergence)
{
    const struct code_case *c = &cases[_i];
    uint8_t codeword[MAX_BYTES];
    dvbs2_bbframe frame;
    make_codeword(c, codeword, &frame);
    add_errors(codeword, c->n_bits, c->max_errors, 1);
    ck_assert(dvbs2_check(code_of(c), c->n_bits, codeword, (qcrx_frame_result){.parity_ok = true}, &frame));
    ck_assert(!dvbs2_check(code_of(c), c->n_bits, codeword, (qcrx_frame_result){0}, &frame));
}
END_TEST

START_TEST(refuses_an_erased_frame)
{
    const struct code_case *c = &cases[_i];
    uint8_t codeword[MAX_BYTES] = {0};
    dvbs2_bbframe frame;
    ck_assert(!dvbs2_check(code_of(c), c->n_bits, codeword, (qcrx_frame_result){.parity_ok = true}, &frame));
    add_errors(codeword, c->n_bits, 3, 1);
    ck_assert(!dvbs2_check(code_of(c), c->n_bits, codeword, (qcrx_frame_result){.parity_ok = true}, &frame));
}
END_TEST

START_TEST(scrambler_starts_as_the_standard_says)
{
    uint8_t bytes[4] = {0};
    bbframe_scramble(bytes, bytes, sizeof bytes);
    ck_assert_mem_eq(bytes, "\x03\xF6\x08\x34", sizeof bytes);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, corrects_up_to_its_limit_and_refuses_more, 0, COUNT_OF(cases));
    tcase_add_loop_test(tests, corrects_the_first_and_last_bits, 0, COUNT_OF(cases));
    tcase_add_loop_test(tests, trusts_the_last_correction_only_after_convergence, 0, COUNT_OF(cases));
    tcase_add_loop_test(tests, refuses_an_erased_frame, 0, COUNT_OF(cases));
    tcase_add_test(tests, scrambler_starts_as_the_standard_says);
}
