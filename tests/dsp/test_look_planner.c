/* What keeps the search cheap: the watch on the spectrum, and the planner's accounts. */
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/acquire/look_planner.h"
#include "rx/dsp/complex_math.h"
#include "support/harness.h"

enum { STEP_SAMPLES = 1 << 16, NARROWEST_BINS = STEP_SAMPLES / 120 };

static const size_t blind_lengths[] = {1 << 17, 1 << 19, 1 << 21};

/* Noise, which is stronger by `esn0` over the width of the narrowest carrier at `frequency`. */
static spectrum_change watch_step(change_watch *watch, const fft_bank *ffts, random_sequence noise,
                                  double frequency, float esn0, bool has_impulses)
{
    float complex *bins = fft_buffer(STEP_SAMPLES), *samples = fft_buffer(STEP_SAMPLES);
    for (uint32_t i = 0; i < STEP_SAMPLES / 2; i++)
        memcpy(bins + 2 * (size_t)i, random_normal_block(noise, i).value, 2 * sizeof *bins);
    for (long k = -NARROWEST_BINS / 2; k < NARROWEST_BINS / 2; k++)
        bins[(size_t)(k - lround(frequency * STEP_SAMPLES)) % STEP_SAMPLES] *= sqrtf(1 + esn0);
    fft_forward(ffts, STEP_SAMPLES, bins, samples);
    for (size_t i = 0; has_impulses && i < noise.frame % 7; i++)
        samples[9000 * i + 500] = 1e5f;
    const spectrum_change change = change_watch_feed(watch, (sample_view){samples, STEP_SAMPLES});
    free(bins);
    free(samples);
    return change;
}

/* QPSK 1/4 at its limit and 120 samples a symbol, after noise that raises no alarm. */
START_TEST(the_watch_sees_the_weakest_carrier_start)
{
    const double asked = 0.2, place = _i == 2 ? -0.3 : asked + _i * 0.45 / 120;
    fft_bank *ffts = fft_bank_create(STEP_SAMPLES);
    change_watch *watch = change_watch_create(ffts, &(watch_settings){asked, 0.5, 1.0 / 120, 1});
    random_sequence noise = {.seed = _i};
    for (; noise.frame < 14; noise.frame++)
        ck_assert_int_eq(watch_step(watch, ffts, noise, place, 0, _i == 1), CHANGE_NONE);
    spectrum_change greatest = CHANGE_NONE;
    for (; noise.frame < 18; noise.frame++) {
        const spectrum_change change = watch_step(watch, ffts, noise, place, 0.58f, _i == 1);
        greatest = MAX(greatest, change);
    }
    ck_assert_int_eq(greatest, _i == 2 ? CHANGE_ASIDE : CHANGE_HERE);
    change_watch_destroy(watch);
    fft_bank_destroy(ffts);
}
END_TEST

typedef struct {
    double cost_ns;
    unsigned n_prompted[COUNT_OF(blind_lengths)], n_rounds[COUNT_OF(blind_lengths)];
} tally;

/* One step of a search whose looks all fail, at a cost for each sample. */
static void plan_step(look_planner *planner, spectrum_change change, double sample_ns, window_doubt doubt,
                      tally *sum)
{
    const uint64_t now = planner->now + STEP_SAMPLES;
    planner_advance(planner, now, change);
    for (size_t i = 0; i < COUNT_OF(blind_lengths); i++) {
        planned_look look = {.length = i, .plan.first_sample = now - blind_lengths[i]};
        if (now < blind_lengths[i] || now % (blind_lengths[i] / 2) || !planner_approves(planner, &look))
            continue;
        const window_outcome outcome = {doubt, sample_ns * (double)blind_lengths[i],
                                        look.plan.searches_humps * 50e6};
        planner_record(planner, &look, &outcome);
        sum->cost_ns += outcome.cost_ns + outcome.humps_cost_ns;
        (look.is_round ? sum->n_rounds : sum->n_prompted)[i]++;
    }
}

static look_planner blind_planner(void)
{
    look_planner planner;
    planner_init(&planner, blind_lengths, COUNT_OF(blind_lengths), 10e6);
    planner_restart(&planner, 0);
    return planner;
}

START_TEST(no_input_costs_more_than_the_income)
{
    look_planner planner = blind_planner();
    tally sum = {0};
    for (uint32_t step = 0; step < 50000; step++) {
        const random_words draw = random_block((random_sequence){.seed = _i}, step);
        const spectrum_change change = draw.word[0] % (1U << _i) ? CHANGE_NONE : 1 + draw.word[1] % 2;
        plan_step(&planner, change, 10 + draw.word[2] % 200, draw.word[3] % 3, &sum);
    }
    ck_assert_double_lt(sum.cost_ns / (double)planner.now, 7);
}
END_TEST

START_TEST(a_steady_input_gets_few_looks_and_a_change_all_that_it_needs)
{
    look_planner planner = blind_planner();
    tally before = {0}, after = {0};
    for (int step = 0; step < 3000; step++)
        plan_step(&planner, CHANGE_NONE, 100, DOUBT_OF_NONE, &before);
    for (int step = 0; step < 64; step++)
        plan_step(&planner, step == 5 ? CHANGE_HERE : CHANGE_NONE, 25, DOUBT_OF_SOME, &after);
    for (size_t i = 0; i < COUNT_OF(blind_lengths); i++) {
        ck_assert_uint_eq(before.n_prompted[i], i < 2);
        ck_assert_uint_gt(before.n_rounds[i], 0);
        ck_assert_uint_ge(planner.lengths[i].first_sample, planner.changed_here);
        ck_assert_uint_le(after.n_prompted[i], 3);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_watch_sees_the_weakest_carrier_start, 0, 3);
    tcase_add_loop_test(tests, no_input_costs_more_than_the_income, 0, 8);
    tcase_add_test(tests, a_steady_input_gets_few_looks_and_a_change_all_that_it_needs);
}
