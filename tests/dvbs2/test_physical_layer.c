#include "base/arith.h"
#include "rx/dvbs2/mapping.h"
#include "rx/dvbs2/modes/table.h"
#include "rx/dvbs2/plheader.h"
#include "support/harness.h"

static const struct {
    const char *modcod;
    bool is_short, has_pilots;
    unsigned pls;
    size_t n_symbols;
    const char *code, *description;
} modes[] = {
    {"qpsk-1/4", false, true, 5, DVBS2_MAX_FRAME_SYMBOLS, "dvbs2-64800-1/4", "QPSK 1/4 normal pilots"},
    {"8PSK-3/4", false, true, 57, 22194, "dvbs2-64800-3/4", "8PSK 3/4 normal pilots"},
    {"16apsk-8/9", true, false, 90, 4140, "dvbs2-16200-8/9", "16APSK 8/9 short"},
    {"32apsk-3/4", true, true, 99, 3402, "dvbs2-16200-3/4", "32APSK 3/4 short pilots"},
    /* 144 slots: a pilot block would come last, so it is left out. */
    {"32apsk-9/10", false, true, 113, 13338, "dvbs2-64800-9/10", "32APSK 9/10 normal pilots"},
    {"8apsk-5/9-L", false, false, 138, 21690, "dvbs2x-64800-100/180", "8APSK 5/9-L normal"},
    {"16apsk-3/5", false, true, 157, 16686, "dvbs2-64800-3/5", "16APSK 3/5 normal pilots"},
    {"16apsk-3/5", true, true, 243, 4212, "dvbs2-16200-3/5", "16APSK 3/5 short pilots"},
    {"128apsk-7/9", false, true, 203, 9576, "dvbs2x-64800-140/180", "128APSK 7/9 normal pilots"},
    {"qpsk-32/45", true, false, 226, 8190, "dvbs2x-16200-32/45", "QPSK 32/45 short"},
};

START_TEST(a_name_gives_the_standards_frame)
{
    dvbs2_mode mode;
    assert_ok(dvbs2_mode_of_name(&mode, modes[_i].modcod, modes[_i].is_short, modes[_i].has_pilots));
    ck_assert_uint_eq(mode.pls, modes[_i].pls);
    ck_assert_uint_eq(mode.n_symbols, modes[_i].n_symbols);
    ck_assert_str_eq(dvbs2_code_name(mode.code), modes[_i].code);
    char description[64];
    dvbs2_describe_mode(description, sizeof description, &mode);
    ck_assert_str_eq(description, modes[_i].description);
}
END_TEST

START_TEST(what_the_standard_lacks_is_refused)
{
    dvbs2_mode mode;
    assert_fails(dvbs2_mode_of_name(&mode, "8psk-4/5", false, false), QCRX_ERR_ARGUMENT, "8psk-4/5");
    assert_fails(dvbs2_mode_of_name(&mode, "qpsk-9/10", true, false), QCRX_ERR_ARGUMENT, "normal frames");
    static dvbs2_pl_scrambler scrambler;
    assert_fails(dvbs2_pl_scrambler_init(&scrambler, DVBS2_MAX_GOLD_CODE + 1), QCRX_ERR_ARGUMENT, "Gold");

    unsigned n_data_modes = 0;
    for (unsigned pls = 0; pls < DVBS2_N_PLS; pls++)
        n_data_modes += dvbs2_mode_of_pls(&mode, pls) && mode.kind == DVBS2_DATA;
    ck_assert_uint_eq(n_data_modes, 2 * (52 + 55));
}
END_TEST

START_TEST(every_mode_interleaves_each_bit_once)
{
    dvbs2_mode mode;
    if (!dvbs2_mode_of_pls(&mode, 2 * _i) || mode.kind != DVBS2_DATA)
        return;
    static bool seen[DVBS2_NORMAL_BITS];
    memset(seen, 0, sizeof seen);
    const llr_order order = dvbs2_llr_order(&mode);
    size_t n_bits = 0;
    for (unsigned bit = 0; bit < mode.bits_per_symbol; bit++)
        for (size_t symbol = 0; symbol + order.n_padding[bit] < mode.n_data_symbols; symbol++, n_bits++)
            seen[order.first_of_bit[bit] + symbol * order.symbol_stride] = true;
    ck_assert_uint_eq(n_bits, mode.n_code_bits);
    ck_assert_ptr_null(memchr(seen, false, mode.n_code_bits));
}
END_TEST

/* With too small a DVBS2_N_CODES, the last codes would share a number. */
START_TEST(every_row_keeps_its_own_code)
{
    for (unsigned modcod = 1; modcod <= DVBS2_N_S2_MODCODS + 55; modcod++) {
        dvbs2_mode mode;
        ck_assert(dvbs2_mode_of_pls(&mode, dvbs2_row_of(modcod)->pls));
        ck_assert_uint_eq(mode.modcod, modcod);
        ck_assert_str_eq(dvbs2_code_name(mode.code), dvbs2_row_of(modcod)->code);
    }
}
END_TEST

START_TEST(pls_codes_differ_in_half_their_bits)
{
    int least = DVBS2_PLS_SYMBOLS;
    for (unsigned a = 0; a < DVBS2_N_PLS; a++)
        for (unsigned b = a - a % DVBS2_FIRST_S2X_PLS; b < a; b++)
            least = MIN(least, __builtin_popcountll(dvbs2_pls_bits(a) ^ dvbs2_pls_bits(b)));
    ck_assert_int_eq(least, 32);
}
END_TEST

START_TEST(the_scrambler_starts_as_gnu_radios_does)
{
    static const uint8_t start[] = {0, 1, 1, 1, 1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 3, 3, 1, 3, 1, 2};
    static dvbs2_pl_scrambler scrambler;
    assert_ok(dvbs2_pl_scrambler_init(&scrambler, 0));
    ck_assert_mem_eq(scrambler.quarter_turns, start, sizeof start);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_name_gives_the_standards_frame, 0, COUNT_OF(modes));
    tcase_add_test(tests, what_the_standard_lacks_is_refused);
    tcase_add_loop_test(tests, every_mode_interleaves_each_bit_once, 0, DVBS2_N_PLS / 2);
    tcase_add_test(tests, every_row_keeps_its_own_code);
    tcase_add_test(tests, pls_codes_differ_in_half_their_bits);
    tcase_add_test(tests, the_scrambler_starts_as_gnu_radios_does);
}
