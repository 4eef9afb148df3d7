/* The error that the model states must hold, whatever the carrier and the measurements do. */
#include <math.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/carrier_model.h"
#include "support/harness.h"

enum { N_FRAMES = 600, N_PASS_FRAMES = 200, LEARNING_FRAMES = 30, FRAME_SYMBOLS = 20000 };

static const double SIGMA = 2e-4;

static const struct carrier_case {
    const char *name;
    double drift, jump, scatter; /* The last is over what the measurements claim. */
} cases[] = {
    {"steady", 0, 0, 1},
    {"drifting", -5e-9, 0, 1},
    {"retuned half way", 0, 4e-3, 1},
    {"noisier than claimed", 0, 0, 3},
};

START_TEST(states_its_error_honestly)
{
    const struct carrier_case *c = &cases[_i];
    float noise[N_FRAMES];
    random_fill_normals(noise, N_FRAMES, (random_sequence){.seed = _i});
    carrier_model model;
    carrier_model_start(&model, 1e6);
    carrier_estimate estimate;
    size_t n_misses = 0, n_wrong_drifts = 0;
    for (size_t i = 0; i < N_FRAMES; i++) {
        const double time = (double)i * FRAME_SYMBOLS,
                     truth = c->drift * time + (2 * i >= N_FRAMES) * c->jump;
        carrier_model_update(&model, time,
                             (frequency_measurement){truth + c->scatter * SIGMA * noise[i], SIGMA * SIGMA});
        estimate = carrier_model_at(&model, time);
        if (c->scatter > 1 && i < LEARNING_FRAMES)
            continue;
        n_misses += fabs(estimate.frequency - truth) > estimate.frequency_error;
        n_wrong_drifts += estimate.drift != 0 && fabs(estimate.drift - c->drift) > 2e-9;
    }
    ck_assert_msg(n_misses + n_wrong_drifts == 0, "%s: %zu misses, %zu wrong drifts", c->name, n_misses,
                  n_wrong_drifts);
    ck_assert_double_lt(estimate.frequency_error, 2 * c->scatter * SIGMA);
    ck_assert_double_eq_tol(estimate.drift, c->drift, 5e-10);
}
END_TEST

/* The shift in an overhead pass, in cycles a symbol, `time_s` after closest approach; and its slope. */
static carrier_estimate in_pass(double time_s, double symbol_rate_hz)
{
    const double peak_hz_per_s = -790, scale_s = 68, stretch = hypot(1, time_s / scale_s);
    return (carrier_estimate){.frequency = peak_hz_per_s * time_s / stretch / symbol_rate_hz,
                              .drift = peak_hz_per_s / pow(stretch, 3) / pow(symbol_rate_hz, 2)};
}

static const double pass_rates_hz[] = {10e3, 33e3, 250e3};

START_TEST(follows_a_pass_between_its_measurements)
{
    const double rate_hz = pass_rates_hz[_i], start_s = -FRAME_SYMBOLS / rate_hz * N_PASS_FRAMES / 2;
    float noise[N_PASS_FRAMES];
    random_fill_normals(noise, N_PASS_FRAMES, (random_sequence){.seed = _i});
    carrier_model model;
    carrier_model_start(&model, rate_hz);
    size_t n_misses = 0;
    for (size_t i = 0; i < N_PASS_FRAMES; i++) {
        const double time = (double)i * FRAME_SYMBOLS, middle = time - FRAME_SYMBOLS / 2.0;
        const double measured = in_pass(start_s + time / rate_hz, rate_hz).frequency + SIGMA * noise[i];
        carrier_model_update(&model, time, (frequency_measurement){measured, SIGMA * SIGMA});
        const carrier_estimate estimate = carrier_model_at(&model, middle),
                               truth = in_pass(start_s + middle / rate_hz, rate_hz);
        n_misses += fabs(estimate.frequency - truth.frequency) > estimate.frequency_error;
        n_misses += fabs(estimate.drift - truth.drift) > carrier_model_drift_error(&model, middle);
        ck_assert(i < 2 || estimate.frequency_error < 20 * SIGMA);
    }
    ck_assert_uint_eq(n_misses, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, follows_a_pass_between_its_measurements, 0, COUNT_OF(pass_rates_hz));
    tcase_add_loop_test(tests, states_its_error_honestly, 0, COUNT_OF(cases));
}
