#include "rx/dsp/crc.h"
#include "support/harness.h"

START_TEST(gives_the_published_check_values)
{
    const uint8_t digits[] = "123456789";
    ck_assert_uint_eq(crc8_dvb(digits, 9), 0xBC);
    ck_assert_uint_eq(crc32_mpeg(digits, 9), 0x0376E6E7);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, gives_the_published_check_values);
}
