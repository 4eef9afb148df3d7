#include "base/arith.h"
#include "base/random.h"
#include "qcrx/decoder.h"
#include "rx/dsp/demod/coarse_demapper.h"
#include "rx/dsp/demod/liquid_demapper.h"
#include "support/harness.h"
#include "support/symbol_channel.h"

enum { N_SYMBOLS = 8 * DEMAPPER_TILE_SYMBOLS };

static const char *const schemes[] = {"bpsk", "ook",   "qpsk",   "psk4",    "ask4",
                                      "psk8", "qam16", "apsk32", "arb64vt", "qam256"};

static constellation table;
static uint8_t labels[N_SYMBOLS];
static float re[N_SYMBOLS], im[N_SYMBOLS], precision[N_SYMBOLS];
static const noisy_symbols symbols = {{re, im}, precision, N_SYMBOLS};
static int8_t llr[CONSTELLATION_MAX_BITS * N_SYMBOLS];

/* The last symbol is erased. */
static void send(const char *scheme, double esn0_db_per_bit)
{
    assert_ok(constellation_from_liquid(&table, scheme));
    const symbol_channel channel = {.esn0_db = esn0_db_per_bit * table.n_bits, .seed = 1};
    float complex sent[N_SYMBOLS];
    random_fill_bytes(labels, N_SYMBOLS, (random_sequence){.seed = 1});
    for (size_t i = 0; i < N_SYMBOLS; i++)
        sent[i] = table.points[labels[i] % constellation_size(&table)];
    add_symbol_noise(sent, N_SYMBOLS, &channel);
    for (size_t i = 0; i < N_SYMBOLS; i++) {
        re[i] = crealf(sent[i]);
        im[i] = cimagf(sent[i]);
        precision[i] = i + 1 < N_SYMBOLS ? (float)pow(10, channel.esn0_db / 10) : 0;
    }
}

static double likelihood(size_t symbol, size_t label)
{
    return exp(-precision[symbol] * pow(cabs(re[symbol] + I * im[symbol] - table.points[label]), 2));
}

static double plain_llr_steps(size_t symbol, unsigned bit)
{
    double sums[2] = {0};
    for (size_t label = 0; label < constellation_size(&table); label++)
        sums[label >> (table.n_bits - 1 - bit) & 1] += likelihood(symbol, label);
    return fmax(fmin(QCRX_LLR_STEPS_PER_UNIT * log(sums[0] / sums[1]), INT8_MAX), -INT8_MAX);
}

START_TEST(llrs_match_the_definition)
{
    for (int esn0_db_per_bit = 0; esn0_db_per_bit <= 3; esn0_db_per_bit += 3) {
        send(schemes[_i], esn0_db_per_bit);
        demap_exact(llr, &table, &symbols);
        for (unsigned bit = 0; bit < table.n_bits; bit++)
            for (size_t i = 0; i < N_SYMBOLS; i++)
                if (!(fabs(llr[bit * N_SYMBOLS + i] - plain_llr_steps(i, bit)) < 0.51))
                    ck_abort_msg("%s: bit %u of symbol %zu", schemes[_i], bit, i);
    }
}
END_TEST

/* Long enough for neighbours to share a tile, and to be sorted in two parts. The noise differs from symbol to
 * symbol, and a few are far outside or erased. */
START_TEST(pruning_changes_no_llr_by_more_than_a_step)
{
    enum { N_LONG = 200 * DEMAPPER_TILE_SYMBOLS };
    static float complex sent[N_LONG];
    static float long_re[N_LONG], long_im[N_LONG], long_precision[N_LONG];
    static uint8_t long_labels[N_LONG];
    static int8_t long_llr[CONSTELLATION_MAX_BITS * N_LONG];
    const double esn0_db = 12 + 6 * _i;
    assert_ok(constellation_from_liquid(&table, _i % 2 ? "apsk256" : "sqam128"));
    random_fill_bytes(long_labels, N_LONG, (random_sequence){.seed = _i});
    for (size_t i = 0; i < N_LONG; i++)
        sent[i] = table.points[long_labels[i] % constellation_size(&table)] * (i % 101 ? 1 : 1.3f);
    add_symbol_noise(sent, N_LONG, &(symbol_channel){.esn0_db = esn0_db, .seed = 1});
    for (size_t i = 0; i < N_LONG; i++) {
        long_re[i] = crealf(sent[i]);
        long_im[i] = cimagf(sent[i]);
        long_precision[i] = i % 103 ? (float)pow(10, (esn0_db - (double)(i % 3)) / 10) : 0;
    }
    demap_exact(long_llr, &table, &(noisy_symbols){{long_re, long_im}, long_precision, N_LONG});
    for (size_t i = 0; i < N_LONG; i += 17) {
        re[0] = long_re[i];
        im[0] = long_im[i];
        precision[0] = long_precision[i];
        for (unsigned bit = 0; bit < table.n_bits; bit++)
            if (!(fabs(long_llr[bit * N_LONG + i] - plain_llr_steps(0, bit)) < 1))
                ck_abort_msg("bit %u of symbol %zu", bit, i);
    }
}
END_TEST

START_TEST(coarse_llrs_are_near_the_definition_in_heavy_noise)
{
    send("qam256", 1.25);
    demap_coarsely(llr, &table, &symbols, precision[0]);
    double error = 0, total = 0;
    for (unsigned bit = 0; bit < table.n_bits; bit++) {
        ck_assert_int_eq(llr[(bit + 1) * N_SYMBOLS - 1], 0);
        for (size_t i = 0; i < N_SYMBOLS; i++) {
            error += pow(llr[bit * N_SYMBOLS + i] - plain_llr_steps(i, bit), 2);
            total += pow(plain_llr_steps(i, bit), 2);
        }
    }
    ck_assert_double_lt(error, total / 100);
}
END_TEST

START_TEST(expected_symbols_match_the_definition)
{
    static float mean_re[N_SYMBOLS], mean_im[N_SYMBOLS], energy[N_SYMBOLS];
    send(schemes[_i], 2);
    demap_expected((split_complex){mean_re, mean_im}, energy, &table, &symbols);
    for (size_t i = 0; i < N_SYMBOLS; i += 7) {
        double total = 0, power = 0;
        double complex mean = 0;
        for (size_t label = 0; label < constellation_size(&table); label++) {
            total += likelihood(i, label);
            mean += likelihood(i, label) * table.points[label];
            power += likelihood(i, label) * pow(cabsf(table.points[label]), 2);
        }
        ck_assert_double_lt(cabs(mean / total - (mean_re[i] + I * mean_im[i])), 1e-3);
        ck_assert_double_eq_tol(power / total, energy[i], 1e-3);
    }
}
END_TEST

START_TEST(liquids_soft_bits_lean_the_same_way)
{
    static int8_t exact[sizeof llr];
    send(schemes[_i], 3.5);
    demap_exact(exact, &table, &symbols);
    memcpy(llr, exact, sizeof llr);
    ck_assert(demap_liquid(llr, &table, &symbols));
    const size_t count = table.n_bits * N_SYMBOLS;
    size_t n_opposed = 0, n_alike = 0;
    for (size_t i = 0; i < count; i++) {
        n_opposed += llr[i] * exact[i] < 0;
        n_alike += llr[i] * exact[i] > 0;
    }
    ck_assert_msg(n_opposed < count / 20 && n_alike > count * 9 / 10, "%s: %zu opposed", schemes[_i],
                  n_opposed);
    ck_assert(memcmp(llr, exact, count) != 0);
    ck_assert_int_eq(llr[N_SYMBOLS - 1], 0);
}
END_TEST

START_TEST(schemes_without_fixed_points_are_refused)
{
    assert_fails(constellation_from_liquid(&table, "qam17"), QCRX_ERR_ARGUMENT, "unknown modulation 'qam17'");
    assert_fails(constellation_from_liquid(&table, "arb"), QCRX_ERR_ARGUMENT, "unknown");
    assert_fails(constellation_from_liquid(&table, "dpsk4"), QCRX_ERR_ARGUMENT, "differential");
}
END_TEST

START_TEST(lane_maths_is_as_close_as_it_says)
{
    for (int i = -1000; i <= 1000; i++) {
        const float x = 0.1237f * (float)i;
        ck_assert_double_eq_tol(lane_exp2(x) / exp2((double)x), 1, 2e-4);
        ck_assert_double_eq_tol(lane_log2(exp2f(x)), x, 2e-5);
        const lane_complex phasor = lane_phasor(x);
        ck_assert_double_lt(cabs(phasor.re + I * phasor.im - cexp(2 * M_PI * I * x)), 2e-4);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, llrs_match_the_definition, 0, COUNT_OF(schemes));
    tcase_add_loop_test(tests, pruning_changes_no_llr_by_more_than_a_step, 0, 3);
    tcase_add_test(tests, coarse_llrs_are_near_the_definition_in_heavy_noise);
    tcase_add_loop_test(tests, expected_symbols_match_the_definition, 0, COUNT_OF(schemes));
    tcase_add_loop_test(tests, liquids_soft_bits_lean_the_same_way, 0, COUNT_OF(schemes));
    tcase_add_test(tests, schemes_without_fixed_points_are_refused);
    tcase_add_test(tests, lane_maths_is_as_close_as_it_says);
}
