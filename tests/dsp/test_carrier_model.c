/* The error that the model states must hold, whatever the carrier and the measurements do. */
#include <math.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/carrier_model.h"
#include "support/harness.h"

enum { N_FRAMES = 600, LEARNING_FRAMES = 30, FRAME_SYMBOLS = 20000 };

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

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, states_its_error_honestly, 0, COUNT_OF(cases));
}
