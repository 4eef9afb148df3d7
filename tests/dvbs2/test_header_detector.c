#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/complex_math.h"
#include "rx/dvbs2/sync/header_detector.h"
#include "support/harness.h"

enum { N_PLACES = 700, N_SYMBOLS = N_PLACES + DVBS2_HEADER_SYMBOLS - 1, N_TRIALS = 4000 };

static header_detector detector;
static float complex symbols[N_SYMBOLS];

static void start(void)
{
    header_detector_init(&detector);
}

static void fill_with_noise(size_t n_symbols, double power, uint64_t seed)
{
    random_fill_normals((float *)symbols, 2 * n_symbols, (random_sequence){.seed = seed});
    for (size_t i = 0; i < n_symbols; i++)
        symbols[i] *= (float)sqrt(power / 2);
}

static void add_header(size_t place, unsigned pls, double frequency, bool inverted)
{
    float complex header[DVBS2_HEADER_SYMBOLS];
    dvbs2_header_symbols(header, pls);
    for (size_t i = 0; i < DVBS2_HEADER_SYMBOLS; i++)
        symbols[place + i] +=
            (inverted ? conjf(header[i]) : header[i]) * phasor_of_cycles(0.1 * pls + frequency * (double)i);
}

START_TEST(finds_every_header_either_way_round)
{
    for (unsigned pls = 0; pls < DVBS2_N_PLS; pls++) {
        dvbs2_mode mode;
        if (!dvbs2_mode_of_pls(&mode, pls))
            continue;
        const size_t place = N_PLACES - 1 - pls * 2;
        const double frequency = 0.02 + 0.0002 * ((double)pls - 128);
        fill_with_noise(N_SYMBOLS, 0.1, pls);
        add_header(place, pls, frequency, _i);
        header_match match;
        ck_assert_uint_eq(header_search(&detector, symbols, N_PLACES, 0.02, 0.03, 25, &match), place);
        ck_assert_uint_eq(match.pls, pls);
        ck_assert_int_eq(match.inverted, _i);
        ck_assert_double_eq_tol(header_measure(symbols + place, &match).frequency, frequency, 7e-4);
    }
}
END_TEST

START_TEST(reads_and_measures_the_weakest_headers)
{
    double misfit = 0;
    for (unsigned trial = 0; trial < N_TRIALS; trial++) {
        const unsigned pls = trial % DVBS2_N_PLS;
        dvbs2_mode mode;
        fill_with_noise(DVBS2_HEADER_SYMBOLS, pow(10, 0.235), trial);
        add_header(0, dvbs2_mode_of_pls(&mode, pls) ? pls : 0, 0.001, false);
        const header_match match = header_read(&detector, symbols, 0, false);
        const frequency_measurement measured = header_measure(symbols, &match);
        ck_assert_msg(match.score > 12 && match.pls == (dvbs2_mode_of_pls(&mode, pls) ? pls : 0), "trial %u",
                      trial);
        misfit += pow(measured.frequency - 0.001, 2) / measured.variance / N_TRIALS;
    }
    ck_assert_double_eq_tol(misfit, 1, 0.15);
}
END_TEST

/* Every threshold for lock rests on this. */
START_TEST(noise_scores_no_more_than_chance_allows)
{
    const float score = 8;
    size_t n_over = 0;
    for (unsigned trial = 0; trial < N_TRIALS; trial++) {
        fill_with_noise(DVBS2_HEADER_SYMBOLS, 1e-6, trial);
        n_over += header_read(&detector, symbols, 0, false).score > score;
    }
    ck_assert_double_eq_tol((double)n_over / (N_TRIALS * DVBS2_N_PLS * expf(-score)), 0.85, 0.25);
}
END_TEST

START_TEST(silence_holds_no_header)
{
    header_match match;
    fill_with_noise(N_SYMBOLS, 0, 1);
    ck_assert_uint_eq(header_search(&detector, symbols, N_PLACES, 0, 0.012, 1, &match), N_PLACES);
    ck_assert_float_eq(header_read(&detector, symbols, 0, false).score, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start, NULL);
    tcase_add_loop_test(tests, finds_every_header_either_way_round, 0, 2);
    tcase_add_test(tests, reads_and_measures_the_weakest_headers);
    tcase_add_test(tests, noise_scores_no_more_than_chance_allows);
    tcase_add_test(tests, silence_holds_no_header);
}
