#include "base/arith.h"
#include "rx/framed/format.h"
#include "support/harness.h"

START_TEST(randomisers_start_as_ccsds_prints_them)
{
    static const char *const expected[] = {"\xFF\x48\x0E\xC0\x9A", "\x1C\x71\xB9\x1B\xA9"};
    const framed_options options = {
        .code.name = "ccsds-tc-128", .randomizer = _i == 0, .long_randomizer = _i == 1};
    framed_format format;
    assert_ok(framed_format_open(&format, &options));
    uint8_t start[5] = {0};
    for (size_t i = 0; i < 8 * sizeof start; i++)
        xor_bit(start, i, format.flips[i]);
    ck_assert_mem_eq(start, expected[_i], sizeof start);
    framed_format_close(&format);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, randomisers_start_as_ccsds_prints_them, 0, 2);
}
