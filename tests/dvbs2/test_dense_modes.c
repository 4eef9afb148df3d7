/* DVB-S2X's constellations, whose data says little of the phase and whose rings blur, against a receiver that
 * is told the carrier and the channel. */
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "rx/dsp/complex_math.h"
#include "rx/dvbs2/demap/attempts.h"
#include "rx/dvbs2/demap/drift.h"
#include "support/harness.h"
#include "support/plframe_link.h"

#define INFORMATION_PER_DB 0.04 /* The least, near any threshold. */
#define FREQUENCY 0.004

static fft_bank *ffts;
static dvbs2_demapper *tables;
static dvbs2_workbench bench;
static qcrx_code *code;
static dvbs2_mode mode;
static sent_plframe sent;
static symbol_frame frame;
static known_run known[DVBS2_MAX_KNOWN_RUNS];
static int8_t llr[DVBS2_NORMAL_BITS];

static void set_up(void)
{
    assert_ok(dvbs2_demapper_create(&tables, &(waveform_options){0}));
    ffts = fft_bank_create(CORRECTOR_FFT_SIZE);
    bench = (dvbs2_workbench){tables, dvbs2_demap_scratch_create(),
                              corrector_create(ffts, COUNT_OF(sent.frame.symbols))};
    ck_assert(ffts && bench.demodulating && bench.correcting);
    code = NULL;
}

static void tear_down(void)
{
    qcrx_code_close(code);
    corrector_destroy(bench.correcting);
    demodulator_destroy(bench.demodulating);
    fft_bank_destroy(ffts);
    dvbs2_demapper_destroy(tables);
}

/* The frequency is half as wrong as one header's, by so many deviations. */
static void send(double esn0_db, double n_deviations, uint64_t seed)
{
    send_coded_plframe(&sent, &mode, code, &(symbol_channel){esn0_db, FREQUENCY, .seed = seed});
    const double deviation = 2.3e-4 * pow(10, -mode.ideal_esn0_db / 20.0);
    sent.frame.carrier = (carrier_estimate){FREQUENCY + n_deviations * deviation, 0, 4 * deviation};
    frame = dvbs2_describe_symbols(tables, &sent.frame, known);
}

static double loss_db(double ideal_information)
{
    return (ideal_information - llr_information(llr, sent.bits, mode.n_code_bits)) / INFORMATION_PER_DB;
}

START_TEST(every_mode_is_near_ideal_at_its_threshold)
{
    const unsigned stride = getenv("QCRX_FEW_CASES") ? 9 : 1;
    unsigned count = 0;
    double total_db = 0;
    for (unsigned pls = DVBS2_FIRST_S2X_PLS; pls < DVBS2_N_PLS; pls++) {
        if (!dvbs2_mode_of_pls(&mode, pls) || mode.kind != DVBS2_DATA || !mode.has_pilots || count++ % stride)
            continue;
        send(mode.ideal_esn0_db + 0.3, 1.5, pls);
        ck_assert(dvbs2_demap(tables, bench.demodulating, &sent.frame, 0, llr));
        const double loss = loss_db(sent.ideal_information);
        ck_assert_msg(loss < 0.3, "%s: %.3f dB", dvbs2_modcod_name(mode.modcod), loss);
        total_db += loss;
    }
    ck_assert_uint_eq(count, DVBS2_N_MODCODS - DVBS2_N_S2_MODCODS);
    ck_assert_double_lt(total_db / (double)divide_up(count, stride), 0.05);
}
END_TEST

static const struct {
    const char *modcod;
    bool is_short;
} faint[] = {{"16apsk-7/15", true}, {"8psk-7/15", true}, {"64apsk-11/15", false}, {"128apsk-3/4", false}};

/* No pilots, and no header after it: only the code can tell the frequency. */
START_TEST(the_last_frame_finds_its_frequency)
{
    assert_ok(dvbs2_mode_of_name(&mode, faint[_i].modcod, faint[_i].is_short, false));
    assert_ok(qcrx_code_open(&code, dvbs2_code_name(mode.code), NULL));
    for (uint64_t seed = 1; seed <= 4; seed++) {
        send(mode.ideal_esn0_db + 0.9, (double)seed - 2.5, seed);
        sent.frame.has_next_header = false;
        unsigned attempt = 0;
        do
            ck_assert_msg(dvbs2_demap(tables, bench.demodulating, &sent.frame, attempt++, llr), "%s, seed %d",
                          faint[_i].modcod, (int)seed);
        while (loss_db(sent.ideal_information) > 0.7);
    }
}
END_TEST

START_TEST(a_refitted_drift_can_be_undone_once)
{
    static float complex before[COUNT_OF(sent.frame.symbols)];
    assert_ok(dvbs2_mode_of_name(&mode, "256apsk-3/4", false, true));
    send_plframe(&sent, &mode, &(symbol_channel){22, FREQUENCY, 1e-7, .seed = 1});
    sent.frame.carrier = (carrier_estimate){FREQUENCY, 0, 1e-5};
    sent.frame.drift_error = 2e-7;
    sent.frame.symbol_rate_hz = 1e5;
    frame = dvbs2_describe_symbols(tables, &sent.frame, known);
    memcpy(before, sent.frame.symbols, sizeof before);
    ck_assert(!dvbs2_restore_carrier(&sent.frame, frame.n_symbols));
    dvbs2_refit_carrier(bench.demodulating, &sent.frame, &frame);
    ck_assert_double_eq_tol(sent.frame.carrier.drift, 1e-7, 1e-8);

    ck_assert(dvbs2_restore_carrier(&sent.frame, frame.n_symbols));
    ck_assert(sent.frame.carrier.drift == 0 && sent.frame.carrier.frequency == FREQUENCY);
    for (size_t i = 0; i < frame.n_symbols; i += 100)
        ck_assert_float_lt(cabsf(sent.frame.symbols[i] - before[i]), 5e-3f);
    ck_assert(!dvbs2_restore_carrier(&sent.frame, frame.n_symbols));
}
END_TEST

static const char *const dense[] = {"256apsk-3/4", "256apsk-2/3-l", "128apsk-7/9", "64apsk-32/45-l"};

/* A frame with no noise yet. Returns the information that it would hold in white noise at its margin. */
static double send_dense(int index, double margin_db)
{
    assert_ok(dvbs2_mode_of_name(&mode, dense[index], false, true));
    send(mode.ideal_esn0_db + margin_db, 0, index);
    const double ideal_information = sent.ideal_information;
    send(100, 0, index);
    return ideal_information;
}

static channel_report correct_in_noise(double margin_db)
{
    add_symbol_noise(sent.frame.symbols, frame.n_symbols,
                     &(symbol_channel){mode.ideal_esn0_db + margin_db, .seed = 99});
    symbol_frame corrected;
    ck_assert(corrector_glance(bench.correcting, &frame));
    ck_assert(corrector_run(bench.correcting, bench.demodulating, &frame, llr, &corrected));
    channel_report report;
    corrector_report(bench.correcting, bench.demodulating, &corrected, 1, &report);
    ck_assert(demodulate(bench.demodulating, &corrected, 0, llr, &(demodulator_result){0}));
    return report;
}

START_TEST(a_tone_as_weak_as_the_noise_is_cancelled)
{
    const double ideal_information = send_dense(_i, 0.5);
    for (size_t i = 0; i < frame.n_symbols; i++)
        sent.frame.symbols[i] +=
            (float complex)(pow(10, -mode.ideal_esn0_db / 20.0) * phasor_of_cycles(0.13 * (double)i));
    const channel_report report = correct_in_noise(0.5);
    ck_assert(report.n_tones == 1 && report.compression_db == 0);
    ck_assert_double_lt(loss_db(ideal_information), 0.4);
}
END_TEST

/* The outer rings turn about half of the way to their next points. */
START_TEST(turned_rings_do_not_settle_on_their_neighbours)
{
    const double ideal_information = send_dense(_i, 1.5), fall_db = 0.5, turn_deg = 4;
    for (size_t i = 0; i < frame.n_symbols; i++) {
        const double excess = energy_of_sample(sent.frame.symbols[i]) - 1;
        sent.frame.symbols[i] *=
            (float complex)(pow(10, -fall_db * excess / 20) * phasor_of_cycles(turn_deg * excess / 360));
    }
    const channel_report report = correct_in_noise(1.5);
    ck_assert_float_gt(report.compression_db, 0.4f);
    ck_assert_float_gt(report.am_pm_deg, 2);
    ck_assert_double_lt(loss_db(ideal_information), 1.2);
}
END_TEST

START_TEST(a_clean_frame_shows_no_amplifier)
{
    assert_ok(dvbs2_mode_of_name(&mode, dense[_i], false, true));
    for (int margin_db = -3; margin_db <= 9; margin_db += 3) {
        send(mode.ideal_esn0_db + (float)margin_db, 0, 10 + margin_db);
        channel_report report = {0};
        corrector_survey(bench.correcting, bench.demodulating, &frame, llr, 1, &report);
        ck_assert_msg(report.is_measured && report.compression_db == 0, "at a margin of %d dB", margin_db);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    const bool is_brief = getenv("QCRX_FEW_CASES") != NULL;
    const int n_dense = is_brief ? 1 : COUNT_OF(dense);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, every_mode_is_near_ideal_at_its_threshold);
    tcase_add_loop_test(tests, the_last_frame_finds_its_frequency, 0, is_brief ? 1 : COUNT_OF(faint));
    tcase_add_test(tests, a_refitted_drift_can_be_undone_once);
    tcase_add_loop_test(tests, a_tone_as_weak_as_the_noise_is_cancelled, 0, n_dense);
    tcase_add_loop_test(tests, turned_rings_do_not_settle_on_their_neighbours, 0, n_dense);
    tcase_add_loop_test(tests, a_clean_frame_shows_no_amplifier, 0, n_dense);
}
