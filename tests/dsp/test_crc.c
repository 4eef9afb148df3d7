#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/crc.h"
#include "support/harness.h"

START_TEST(gives_the_published_check_values)
{
    const uint8_t digits[] = "123456789";
    ck_assert_uint_eq(crc8_dvb(digits, 9), 0xBC);
    ck_assert_uint_eq(crc32_mpeg(digits, 9), 0x0376E6E7);
    ck_assert_uint_eq(crc32_ieee(digits, 9), 0xCBF43926);
}
END_TEST

static uint32_t divide_bit_by_bit(uint32_t crc, uint32_t polynomial, const uint8_t *bytes, size_t n_bytes)
{
    for (size_t bit = 0; bit < 8 * n_bytes; bit++)
        crc = crc << 1 ^ (crc >> 31 ^ get_bit(bytes, bit) ? polynomial : 0);
    return crc;
}

static uint32_t divide_lowest_bit_first(const uint8_t *bytes, size_t n_bytes)
{
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * n_bytes; bit++)
        crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0xEDB88320 : 0);
    return ~crc;
}

START_TEST(agrees_with_long_division_at_every_length)
{
    uint8_t bytes[400];
    random_fill_bytes(bytes, sizeof bytes, (random_sequence){.seed = 1});
    for (size_t n_bytes = 0; n_bytes <= sizeof bytes; n_bytes++) {
        ck_assert_uint_eq(crc8_dvb(bytes, n_bytes), divide_bit_by_bit(0, 0xD5000000, bytes, n_bytes) >> 24);
        ck_assert_uint_eq(crc32_mpeg(bytes, n_bytes),
                          divide_bit_by_bit(UINT32_MAX, 0x04C11DB7, bytes, n_bytes));
        ck_assert_uint_eq(crc32_ieee(bytes, n_bytes), divide_lowest_bit_first(bytes, n_bytes));
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, gives_the_published_check_values);
    tcase_add_test(tests, agrees_with_long_division_at_every_length);
}
