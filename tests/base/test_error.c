#include "base/error.h"
#include "support/harness.h"

START_TEST(context_wraps_the_earlier_message)
{
    set_last_error("bad number \"%s\"", "1,5");
    assert_fails(FAIL(QCRX_ERR_INPUT, "rx.ini:3: %s", qcrx_last_error()), QCRX_ERR_INPUT,
                 "rx.ini:3: bad number \"1,5\"");
}
END_TEST

START_TEST(quoted_input_stays_on_one_line)
{
    set_last_error("key \"%s\"", "a\nb\x1b[2J");
    ck_assert_str_eq(qcrx_last_error(), "key \"a?b?[2J\"");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, context_wraps_the_earlier_message);
    tcase_add_test(tests, quoted_input_stays_on_one_line);
}
