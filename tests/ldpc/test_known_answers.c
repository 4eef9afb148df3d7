#include <stdlib.h>

#include "base/arith.h"
#include "ldpc/encoder.h"
#include "support/harness.h"
#include "support/known_answers.h"

static void check_encoding(const known_answer *answer)
{
    const size_t n_bytes = bytes_for_bits(answer->code->n);
    uint8_t *codeword = malloc(n_bytes);
    assert_ok(ldpc_encode_codewords(answer->code, answer->message, 1, codeword));
    ck_assert_msg(memcmp(codeword, answer->codeword, n_bytes) == 0, "%s encodes wrongly", answer->name);
    ck_assert_msg(answer->code->encoder->z == answer->code->z, "%s is not encoded by blocks", answer->name);
    free(codeword);
}

START_TEST(every_line_encodes)
{
    for_each_known_answer(_i, check_encoding);
}
END_TEST

void add_tests(TCase *tests)
{
    require_reference();
    tcase_add_loop_test(tests, every_line_encodes, 0, N_KNOWN_FAMILIES);
}
