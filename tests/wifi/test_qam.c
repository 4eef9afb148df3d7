/* The demapper and its inverse, against a search of every level. */
#include "base/arith.h"
#include "base/random.h"
#include "qcrx/decoder.h"
#include "rx/wifi/demod/qam.h"
#include "support/harness.h"

enum { N_POINTS = 234 };

static const unsigned sizes[] = {1, 2, 4, 6, 8, 10};

static double level_at(unsigned bits_per_point, int index)
{
    const int n_levels = 1 << MAX(bits_per_point / 2, 1);
    return (2 * index - n_levels + 1) / (bits_per_point == 1 ? 1 : sqrt(2.0 * (n_levels * n_levels - 1) / 3));
}

static int bit_of_level(int index, int n_bits, int bit)
{
    return (index ^ index >> 1) >> (n_bits - 1 - bit) & 1;
}

START_TEST(llrs_are_max_log)
{
    const int n_bits = (int)MAX(sizes[_i] / 2, 1), per_point = (int)sizes[_i];
    static slot_row points;
    static float snr[MAX_SLOTS];
    static int8_t llr[N_POINTS * WIFI_MAX_BITS_PER_TONE + QAM_LLR_SLACK];
    random_fill_normals(points.re, N_POINTS, (random_sequence){.seed = 1});
    random_fill_normals(points.im, N_POINTS, (random_sequence){.seed = 2});
    for (int i = 0; i < N_POINTS; i++)
        snr[i] = (float)(1 << per_point) * (float)i / N_POINTS;
    qam_demap(sizes[_i], &points, snr, N_POINTS, llr);
    for (int i = 0; i < N_POINTS * per_point; i++) {
        const double value = (i % per_point < n_bits ? points.re : points.im)[i / per_point];
        double nearest[2] = {INFINITY, INFINITY};
        for (int level = 0; level < 1 << n_bits; level++) {
            double *own = &nearest[bit_of_level(level, n_bits, i % n_bits)];
            *own = fmin(*own, pow(value - level_at(sizes[_i], level), 2));
        }
        const double steps = (nearest[1] - nearest[0]) * snr[i / per_point] * QCRX_LLR_STEPS_PER_UNIT;
        ck_assert_double_eq_tol(llr[i], fmax(-INT8_MAX, fmin(steps, INT8_MAX)), 0.51);
    }
}
END_TEST

START_TEST(known_bits_give_their_point_and_no_bits_give_nothing)
{
    const int n_bits = (int)MAX(sizes[_i] / 2, 1);
    static slot_row mean;
    int8_t llr[WIFI_MAX_BITS_PER_TONE] = {0}, signs[WIFI_MAX_BITS_PER_TONE];
    float variance;
    for (int level = 0; level < 1 << n_bits; level++) {
        for (int i = 0; i < (int)sizes[_i]; i++)
            signs[i] = bit_of_level(i < n_bits ? level : 0, n_bits, i % n_bits) ? -1 : 1;
        qam_expect(sizes[_i], llr, signs, 1, &mean, &variance);
        ck_assert_double_eq_tol(mean.re[0], level_at(sizes[_i], level), 1e-5);
        ck_assert_double_eq_tol(mean.im[0], sizes[_i] == 1 ? 0 : level_at(sizes[_i], 0), 1e-5);
        ck_assert_double_eq_tol(variance, 0, 1e-5);
    }
    qam_expect(sizes[_i], llr, NULL, 1, &mean, &variance);
    ck_assert_double_eq_tol(hypotf(mean.re[0], mean.im[0]), 0, 1e-3);
    ck_assert_double_eq_tol(variance, 1, 1e-3);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, llrs_are_max_log, 0, COUNT_OF(sizes));
    tcase_add_loop_test(tests, known_bits_give_their_point_and_no_bits_give_nothing, 0, COUNT_OF(sizes));
}
