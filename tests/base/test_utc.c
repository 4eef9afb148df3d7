#include "base/arith.h"
#include "base/utc.h"
#include "support/harness.h"

START_TEST(reads_and_writes_iso_8601)
{
    /* The seconds are those of date --utc --date=2024-02-29T12:00:00 +%s. */
    static const char *const spellings[] = {"2024-02-29T12:00:00.25Z", "2024-02-29T12:00:00.250000000999",
                                            "2024-02-29T14:30:00.25+02:30"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        uint64_t time_ns = 0;
        char text[UTC_TEXT_BYTES];
        ck_assert_msg(parse_utc(&time_ns, spellings[i]), "%s", spellings[i]);
        ck_assert_uint_eq(time_ns, 1709208000250000000);
        ck_assert_str_eq(format_utc(text, time_ns), "2024-02-29T12:00:00.250000000Z");
    }
}
END_TEST

START_TEST(refuses_anything_else)
{
    static const char *const wrong[] = {"",
                                        "noon",
                                        "2024-02-29",
                                        "2023-02-29T12:00:00Z",
                                        "1969-12-31T23:59:59Z",
                                        "2200-01-01T00:00:00Z",
                                        "2024-02-29T12:00:00Z!"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_msg(!parse_utc(&(uint64_t){0}, wrong[i]), "%s", wrong[i]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, reads_and_writes_iso_8601);
    tcase_add_test(tests, refuses_anything_else);
}
