#include "base/arith.h"
#include "base/number.h"
#include "support/harness.h"

static const struct {
    const char *text;
    double value;
} reals[] = {{"2.4M", 2.4e6},    {"250k", 250e3}, {"250K", 250e3},   {"2.4e6", 2.4e6},
             {"2.4E+06", 2.4e6}, {"010", 10},     {"08", 8},         {"-.5", -0.5},
             {"+3.", 3},         {"1.5G", 1.5e9}, {"64Mi", 1 << 26}, {"2.01M", 2010000}};

START_TEST(reads_every_spelling)
{
    double value = 0;
    assert_ok(parse_real(&value, reals[_i].text));
    ck_assert_double_eq(value, reals[_i].value);
}
END_TEST

static const char *const refused[][2] = {
    {"", "not a number"},     {"abc", "not a number"}, {"nan", "not a number"},   {"-inf", "not a number"},
    {"0x10", "not a number"}, {"1e", "not a number"},  {"1 000", "not a number"}, {" 1", "not a number"},
    {"--1", "not a number"},  {"2MM", "not a number"}, {".", "not a number"},     {"1,5", "ambiguous"},
    {"2.4m", "ambiguous"},    {"1e999", "too large"},  {"1e305G", "too large"},
};

START_TEST(refuses_what_is_not_one_number)
{
    double value = 0;
    assert_fails(parse_real(&value, refused[_i][0]), QCRX_ERR_ARGUMENT, refused[_i][1]);
}
END_TEST

START_TEST(integers_are_exact_and_whole)
{
    uint64_t count = 0;
    assert_ok(parse_unsigned(&count, "18446744073709551615"));
    ck_assert_uint_eq(count, UINT64_MAX);
    assert_ok(parse_unsigned(&count, "2e6"));
    ck_assert_uint_eq(count, 2000000);
    assert_fails(parse_unsigned(&count, "18446744073709551616"), QCRX_ERR_ARGUMENT, "too large");
    assert_fails(parse_unsigned(&count, "1e20"), QCRX_ERR_ARGUMENT, "too large");
    assert_fails(parse_unsigned(&count, "-1"), QCRX_ERR_ARGUMENT, "negative");
    assert_fails(parse_unsigned(&count, "1.5"), QCRX_ERR_ARGUMENT, "whole");
}
END_TEST

START_TEST(every_count_of_kilohertz_is_whole_in_megahertz)
{
    for (uint64_t khz = 1; khz < 20000; khz += 7) {
        char text[NUMBER_TEXT_BYTES];
        uint64_t hz = 0;
        if (parse_unsigned(&hz, format_number(text, 1e3 * (double)khz)) != QCRX_OK || hz != 1000 * khz)
            ck_abort_msg("%s became %ju", text, (uintmax_t)hz);
    }
}
END_TEST

START_TEST(writes_numbers_as_people_do)
{
    char text[NUMBER_TEXT_BYTES];
    ck_assert_str_eq(format_number(text, 2.4e6), "2.4M");
    ck_assert_str_eq(format_number(text, -250e3), "-250k");
    ck_assert_str_eq(format_number(text, 262141), "262141");
    ck_assert_str_eq(format_number(text, 0.05), "0.05");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, reads_every_spelling, 0, COUNT_OF(reals));
    tcase_add_loop_test(tests, refuses_what_is_not_one_number, 0, COUNT_OF(refused));
    tcase_add_test(tests, integers_are_exact_and_whole);
    tcase_add_test(tests, every_count_of_kilohertz_is_whole_in_megahertz);
    tcase_add_test(tests, writes_numbers_as_people_do);
}
