/* Carriers with more phase noise than a first attempt follows. */
#include <math.h>

#include "base/arith.h"
#include "rx/dvbs2/demap/demap.h"
#include "support/harness.h"
#include "support/plframe_link.h"

#define FREQUENCY 0.05
#define SPARE_INFORMATION 0.04 /* Over the code's rate: enough for any of these codes to decode. */

static dvbs2_demapper *tables;
static demodulator *scratch;
static qcrx_code *code;
static dvbs2_mode mode;
static sent_plframe sent;
static int8_t llr[DVBS2_NORMAL_BITS];

static void set_up(void)
{
    assert_ok(dvbs2_demapper_create(&tables, &(waveform_options){0}));
    scratch = dvbs2_demap_scratch_create();
    ck_assert_ptr_nonnull(scratch);
    code = NULL;
}

static void tear_down(void)
{
    qcrx_code_close(code);
    demodulator_destroy(scratch);
    dvbs2_demapper_destroy(tables);
}

static void choose_mode(const char *name, bool is_short, bool has_pilots)
{
    assert_ok(dvbs2_mode_of_name(&mode, name, is_short, has_pilots));
    assert_ok(qcrx_code_open(&code, dvbs2_code_name(mode.code), NULL));
}

/* The frequency is as wrong as the walk makes one header's, but claims to be as good as the noise allows. */
static void send(double esn0_db, double walk_deg, uint64_t seed)
{
    send_coded_plframe(&sent, &mode, code, &(symbol_channel){esn0_db, FREQUENCY, 0, walk_deg, seed});
    const double deviation = 4.6e-4 * pow(10, -esn0_db / 20), error = hypot(deviation, 3.2e-4 * walk_deg);
    sent.frame.carrier = (carrier_estimate){FREQUENCY + (seed % 2 ? error : -error), 0, 4 * deviation};
}

static double information(void)
{
    return llr_information(llr, sent.bits, mode.n_code_bits);
}

static bool would_decode(void)
{
    const double rate = (double)qcrx_code_message_bits(code) / (double)mode.n_code_bits;
    for (unsigned attempt = 0; dvbs2_demap(tables, scratch, &sent.frame, attempt, llr); attempt++) {
        ck_assert_uint_lt(attempt, DEMODULATOR_ATTEMPTS);
        if (information() > rate + SPARE_INFORMATION)
            return true;
    }
    return false;
}

static const struct {
    const char *modcod;
    bool is_short, has_pilots;
    double walk_deg, margin_db;
} carriers[] = {
    {"qpsk-1/2", true, true, 2.5, 3}, {"qpsk-1/2", true, false, 5, 10},   {"8psk-3/4", true, false, 1, 3},
    {"8psk-3/4", true, true, 2.5, 7}, {"16apsk-3/4", true, true, 2.5, 5}, {"32apsk-4/5", true, false, 1, 4},
};

START_TEST(a_stronger_signal_never_does_worse)
{
    choose_mode(carriers[_i].modcod, carriers[_i].is_short, carriers[_i].has_pilots);
    const double least_db = mode.ideal_esn0_db + carriers[_i].margin_db;
    for (int level = 0; level <= 4; level++) {
        const double esn0_db = least_db + (40 - least_db) * level / 4;
        send(esn0_db, carriers[_i].walk_deg, level);
        ck_assert_msg(would_decode(), "%s at %.1f dB", carriers[_i].modcod, esn0_db);
    }
}
END_TEST

START_TEST(a_doubtful_slip_gives_weak_llrs_and_not_wrong_ones)
{
    choose_mode("qpsk-1/2", false, true);
    send(mode.ideal_esn0_db + 0.5, 2.5, _i);
    ck_assert(dvbs2_demap(tables, scratch, &sent.frame, 1, llr));
    ck_assert_double_gt(information(), 0.3);
}
END_TEST

START_TEST(the_code_undoes_slips)
{
    enum { N_FRAMES = 6 };
    choose_mode("8psk-3/4", false, false);
    int n_unaided = 0;
    for (uint64_t seed = 1; seed <= N_FRAMES; seed++) {
        send(mode.ideal_esn0_db + 1.5, 0.7, seed);
        ck_assert_msg(would_decode(), "seed %d", (int)seed);
        ck_assert(dvbs2_demap(tables, scratch, &sent.frame, 1, llr));
        n_unaided += information() > 0.75 + SPARE_INFORMATION;
    }
    ck_assert_int_lt(n_unaided, N_FRAMES);
}
END_TEST

/* The phase steps by a quarter turn and back, which the data does not show. */
START_TEST(a_slip_among_the_parity_bits_is_erased)
{
    enum { FIRST = 24550, COUNT = 800 };
    choose_mode("qpsk-1/2", false, true);
    send(mode.ideal_esn0_db + 5, 1.5, _i);
    for (size_t i = 0; i < COUNT; i++)
        sent.frame.symbols[dvbs2_data_symbol_place(&mode, FIRST + i)] *= I;
    ck_assert(dvbs2_demap(tables, scratch, &sent.frame, 2, llr));
    size_t n_wrong = 0;
    for (size_t bit = 2 * (size_t)FIRST; bit < 2 * (size_t)(FIRST + COUNT); bit++)
        n_wrong += get_bit(sent.bits, bit) ? llr[bit] > 0 : llr[bit] < 0;
    ck_assert_uint_lt(n_wrong, COUNT / 5);
    ck_assert_double_gt(information(), 0.8);
}
END_TEST

START_TEST(white_noise_earns_no_attempt_for_phase_noise)
{
    choose_mode(_i ? "8psk-3/4" : "qpsk-1/2", false, true);
    for (uint64_t seed = 1; seed <= 4; seed++) {
        send(mode.ideal_esn0_db - 0.2, 0, seed);
        ck_assert(dvbs2_demap(tables, scratch, &sent.frame, 0, llr));
        ck_assert(!dvbs2_demap(tables, scratch, &sent.frame, 1, llr));
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    add_sweep(tests, a_stronger_signal_never_does_worse, COUNT_OF(carriers));
    add_sweep(tests, a_doubtful_slip_gives_weak_llrs_and_not_wrong_ones, 3);
    tcase_add_test(tests, the_code_undoes_slips);
    tcase_add_loop_test(tests, a_slip_among_the_parity_bits_is_erased, 0, 2);
    tcase_add_loop_test(tests, white_noise_earns_no_attempt_for_phase_noise, 0, 2);
}
