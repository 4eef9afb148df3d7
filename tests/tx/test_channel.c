/* The channel's calibration, against liquid-dsp's matched filter. */
#include <complex.h> /* Before liquid.h, which then uses its types. */
#include <liquid/liquid.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "support/harness.h"
#include "support/whole_channel.h"
#include "tx/channel.h"

enum { N_SYMBOLS = 20000, HALF_SPAN = 32 };
static float complex symbols[N_SYMBOLS];

static void make_symbols(void)
{
    for (size_t i = 0; i < N_SYMBOLS; i++)
        symbols[i] = cexpf(I * M_PI / 4 * (2 * (random_block((random_sequence){0}, i).word[0] % 4) + 1));
}

/* Undoes the options' carrier and gain, and filters at a whole number of samples a symbol. */
static double measure_esn0_db(const channel_options *o, const sample_buffer *signal)
{
    const size_t k = lrint(o->samples_per_symbol * (1 + 1e-6 * o->sco_ppm)),
                 lag = o->offset_quadrature ? k / 2 : 0;
    firfilt_crcf filter = firfilt_crcf_create_rnyquist(LIQUID_FIRFILT_RRC, k, HALF_SPAN, o->rolloff, 0);
    float complex *filtered = malloc(signal->n_samples * sizeof *filtered);
    for (size_t i = 0; i < signal->n_samples; i++)
        filtered[i] = signal->samples[i] * cexp(-I * (o->phase_rad + 2 * M_PI * o->cfo * i / k)) /
                      (k * pow(10, o->gain_db / 20));
    firfilt_crcf_execute_block(filter, filtered, signal->n_samples, filtered);
    double error = 0;
    for (size_t i = HALF_SPAN; i < N_SYMBOLS - HALF_SPAN; i++) {
        const float complex *peak = filtered + lrint((i + HALF_SPAN + o->delay_symbols) * k);
        error += pow(cabsf(crealf(peak[0]) + I * cimagf(peak[lag]) - symbols[i]), 2);
    }
    firfilt_crcf_destroy(filter);
    free(filtered);
    return -10 * log10(error / (N_SYMBOLS - 2 * HALF_SPAN));
}

static const channel_options cases[] = {
    {.samples_per_symbol = 2, .rolloff = 0.2},
    {.samples_per_symbol = 4, .rolloff = 0.35, .offset_quadrature = true, .delay_symbols = 3.25},
    {.samples_per_symbol = 2.4,
     .sco_ppm = 250000,
     .rolloff = 0.35,
     .cfo = -0.1,
     .phase_rad = 2,
     .gain_db = -7},
};

START_TEST(noise_is_as_asked_and_all_else_is_far_below_it)
{
    channel_options options = cases[_i];
    sample_buffer clean = {0}, noisy = {0};
    assert_ok(channel_apply(&options, symbols, N_SYMBOLS, &clean));
    ck_assert_double_gt(measure_esn0_db(&options, &clean), 50);
    options.has_noise = true;
    options.esn0_db = 3;
    assert_ok(channel_apply(&options, symbols, N_SYMBOLS, &noisy));
    ck_assert_double_eq_tol(measure_esn0_db(&options, &noisy), 3, 0.1);
    free(clean.samples);
    free(noisy.samples);
}
END_TEST

START_TEST(phase_noise_steps_as_asked)
{
    const channel_options options = {.samples_per_symbol = 1, .phase_noise_deg = 2};
    sample_buffer signal = {0};
    assert_ok(channel_apply(&options, symbols, N_SYMBOLS, &signal));
    ck_assert_uint_eq(signal.n_samples, N_SYMBOLS);
    double squares = 0;
    for (size_t i = 1; i < N_SYMBOLS; i++)
        squares += pow(cargf(signal.samples[i] / symbols[i] / (signal.samples[i - 1] / symbols[i - 1])), 2);
    ck_assert_double_eq_tol(sqrt(squares / N_SYMBOLS) * 180 / M_PI, 2, 0.05);
    free(signal.samples);
}
END_TEST

static const char *const step_lists[] = {"clean", "cw:10:0.1+pn:critical:1M+leo:8:-3",
                                         "echo:-6:2.5:30+twta:1+gd:1+tilt:2+walk:1+leo:2:100k:50"};

START_TEST(samples_do_not_depend_on_how_symbols_are_cut)
{
    channel_options options = cases[_i % COUNT_OF(cases)];
    assert_ok(channel_steps_parse(&options.steps, step_lists[_i / COUNT_OF(cases)]));
    options.has_noise = true;
    options.phase_noise_deg = 1;
    sample_buffer whole = {0}, cut = {0};
    assert_ok(channel_apply(&options, symbols, N_SYMBOLS, &whole));
    channel *ch;
    assert_ok(channel_create(&ch, &options, sample_buffer_writer(&cut)));
    for (size_t at = 0, n = 0; at < N_SYMBOLS; at += n, n++)
        assert_ok(channel_send(ch, symbols + at, n = MIN(n, N_SYMBOLS - at)));
    assert_ok(channel_finish(ch));
    ck_assert_uint_eq(cut.n_samples, whole.n_samples);
    ck_assert(memcmp((void *)cut.samples, (void *)whole.samples, whole.n_samples * sizeof *whole.samples) ==
              0);
    channel_destroy(ch);
    free(whole.samples);
    free(cut.samples);
}
END_TEST

START_TEST(a_loop_is_one_period_of_the_endless_signal)
{
    enum { PERIOD = 1000, N_SAMPLES = 2400 };
    channel_options options = {.samples_per_symbol = 2.4, .rolloff = 0.25, .cfo = 0.05, .delay_symbols = 2.5};
    assert_ok(channel_steps_parse(&options.steps, _i ? "echo:-6:70.5+twta:3+gd:2+cw:10:0.13" : "clean"));
    for (size_t i = PERIOD; i < N_SYMBOLS; i++)
        symbols[i] = symbols[i - PERIOD];
    sample_buffer loop = {0}, endless = {0};
    assert_ok(channel_apply(&options, symbols, N_SYMBOLS, &endless));
    options.cfo += 1e-4; /* None of these fits the period. */
    options.sco_ppm = 20;
    options.steps.step[3].place += 1e-4;
    assert_ok(channel_loop(&options, symbols, PERIOD, sample_buffer_writer(&loop)));
    ck_assert_uint_eq(loop.n_samples, N_SAMPLES);
    for (size_t i = 0; i < 2 * N_SAMPLES; i++)
        ck_assert_float_lt(cabsf(loop.samples[i % N_SAMPLES] - endless.samples[N_SAMPLES + i]), 5e-3);
    free(loop.samples);
    free(endless.samples);
}
END_TEST

START_TEST(silence_at_the_start_only_delays_a_distorted_signal)
{
    enum { LATE_SYMBOLS = 100001 };
    channel_options options = cases[0];
    assert_ok(channel_steps_parse(&options.steps, "echo:-3:0.5+twta:0"));
    sample_buffer prompt = {0}, late = {0};
    assert_ok(channel_apply(&options, symbols, N_SYMBOLS, &prompt));
    options.delay_symbols = LATE_SYMBOLS;
    assert_ok(channel_apply(&options, symbols, N_SYMBOLS, &late));
    ck_assert_uint_eq(late.n_samples, prompt.n_samples + 2 * (size_t)LATE_SYMBOLS);
    for (size_t i = 0; i < prompt.n_samples; i++)
        ck_assert_float_lt(cabsf(late.samples[i + 2 * (size_t)LATE_SYMBOLS] - prompt.samples[i]), 1e-3);
    free(prompt.samples);
    free(late.samples);
}
END_TEST

START_TEST(refuses_a_signal_that_would_alias)
{
    const channel_options options = {.samples_per_symbol = 1.2, .rolloff = 0.35};
    assert_fails(channel_apply(&options, symbols, 1, &(sample_buffer){0}), QCRX_ERR_ARGUMENT, "needs 1.35");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, make_symbols, NULL);
    tcase_add_loop_test(tests, noise_is_as_asked_and_all_else_is_far_below_it, 0, COUNT_OF(cases));
    tcase_add_test(tests, phase_noise_steps_as_asked);
    add_sweep(tests, samples_do_not_depend_on_how_symbols_are_cut, COUNT_OF(cases) * COUNT_OF(step_lists));
    tcase_add_loop_test(tests, a_loop_is_one_period_of_the_endless_signal, 0, 2);
    tcase_add_test(tests, silence_at_the_start_only_delays_a_distorted_signal);
    tcase_add_test(tests, refuses_a_signal_that_would_alias);
}
