/* Acquisition, symbol timing and the header chain on real channels, with nothing told: every frame must come,
 * and on the strongest path. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/complex_math.h"
#include "support/harness.h"
#include "support/sync_testbench.h"
#include "support/whole_channel.h"

enum { QPSK_1_4_SHORT = 7, N_FRAMES = 14, STEPS_BYTES = 256 };

static const double SYMBOL_RATE_HZ = 1e6, DELAY_SYMBOLS = 150.3, CFO = 0.02;

static sync_frames sent;
static sync_report report;
static sample_buffer samples;

typedef struct {
    const char *steps;
    double samples_per_symbol, rolloff, esn0_db;
} real_channel;

static void send(const real_channel *through, uint64_t seed)
{
    channel_options path = {through->samples_per_symbol,
                            through->rolloff,
                            .delay_symbols = DELAY_SYMBOLS,
                            .cfo = CFO,
                            .has_noise = true,
                            .esn0_db = through->esn0_db,
                            .seed = seed,
                            .symbol_rate_hz = SYMBOL_RATE_HZ};
    assert_ok(channel_steps_parse(&path.steps, through->steps));
    sync_make_frames(&sent, (const uint8_t[]){QPSK_1_4_SHORT}, 1, N_FRAMES, seed);
    assert_ok(channel_apply(&path, sent.symbols, sent.start[N_FRAMES], &samples));
}

static void receive(const real_channel *through, double symbol_rate_hz)
{
    sync_testbench_run((waveform_options){.sample_rate_hz = through->samples_per_symbol * SYMBOL_RATE_HZ,
                                          .symbol_rate_hz = symbol_rate_hz,
                                          .frontend = FRONTEND_FAST},
                       &samples, &sent, 0, &report);
    ck_assert_msg(report.n_arrived == N_FRAMES && report.n_strays == 0 && report.n_breaks == 0,
                  "%s: %zu frames, %zu strays, %zu breaks; %s", through->steps, report.n_arrived,
                  report.n_strays, report.n_breaks, report.log);
    ck_assert_double_eq_tol(report.last.symbol_rate_hz, SYMBOL_RATE_HZ, 10);
    ck_assert_double_eq_tol(report.frames[N_FRAMES - 1].cfo_hz, CFO * SYMBOL_RATE_HZ, 2000);
}

static void release(void)
{
    free(sent.symbols);
    free(samples.samples);
    sent.symbols = NULL;
    samples = (sample_buffer){0};
}

enum { N_NULLED_EDGES = 1 };

static const real_channel hard_channels[] = {
    {"echo:-3:1:0:0", 2, 0.2, 8.5},                        /* Nulls on both edges. */
    {"echo:-10:1.5", 2, 0.2, 8.5},                         /* Moves the spectrum's edges. */
    {"echo:-3:0.5:0:90", 4, 0.35, 2},                      /* A null on one of them. */
    {"echo:-9:-4.05:0:83", 2, 0.35, 8.5},                  /* Ripple across the roll-off bands. */
    {"echo:-3:47:0:158", 2, 0.05, 14},                     /* Ripple as narrow as a tone. */
    {"echo:-3:-60", 2, 0.2, 14},                           /* The search meets the echo first. */
    {"echo:-4:20.5", 2, 0.25, -1.35},                      /* Weak headers. */
    {"echo:-6:1.3:10", 2, 0.2, 2},                         /* The timing moves as it turns. */
    {"tilt:-10+gd:2.5", 2, 0.2, -1.35},                    /* No path is strong. */
    {"twta:1", 4, 0.1, 14},                                /* Its products widen the line. */
    {"cw:0:0.5+cw:0:-0.5", 2, 0.2, 2},                     /* A false symbol clock. */
    {"cw:3:0.48+cw:3:-0.5201", 2.5, 0.1, 8.5},             /* One that drifts. */
    {"cw:0:0.459+cw:10:0.674", 8, 0.25, 8.5},              /* False edges. */
    {"cw:0:0.1+cw:0:0.3+cw:0:-0.2+cw:0:-0.44", 2, 0.2, 2}, /* Drowned headers. */
    {"echo:-8:2.3+tilt:4+cw:3:-0.47+cw:10:0.13", 3, 0.15, 8.5},
};

START_TEST(locks_on_a_hard_channel)
{
    const real_channel *through = &hard_channels[_i];
    send(through, _i);
    receive(through, 0);
    /* A null hides where the roll-off ends. */
    ck_assert_msg(fabs(report.last.rolloff - through->rolloff) < (_i < N_NULLED_EDGES ? 0.06 : 0.01),
                  "%s: roll-off %g", through->steps, report.last.rolloff);
    receive(through, SYMBOL_RATE_HZ);
}
END_TEST

static double between(uint32_t word, double least, double greatest)
{
    return least + (greatest - least) * ldexp(word, -32);
}

START_TEST(locks_with_any_echo_and_tone)
{
    const random_words echo = random_block((random_sequence){.seed = _i}, 0);
    const random_words tone = random_block((random_sequence){.seed = _i}, 1);
    char steps[STEPS_BYTES];
    snprintf(steps, sizeof steps, "echo:%.1f:%.2f:0:%.0f+cw:%.1f:%.4f", between(echo.word[0], -12, -4),
             (_i % 2 ? -1 : 1) * exp(between(echo.word[1], log(0.1), log(60))),
             between(echo.word[2], -180, 180), between(tone.word[0], 0, 20),
             between(tone.word[1], -0.7, 0.7));
    const real_channel through = {steps, 2, (const double[]){0.1, 0.2, 0.35}[_i % 3],
                                  between(echo.word[3], 0, 14)};
    send(&through, _i);
    receive(&through, 0);
}
END_TEST

/* A false image of -10 dB would be far above the noise. */
START_TEST(mirrored_tones_are_no_imbalance)
{
    const real_channel through = {"cw:6:0.78+cw:6:-0.82", 4, 0.2, 20};
    send(&through, 1);
    receive(&through, 0);
    ck_assert_double_eq_tol(report.esn0_db, through.esn0_db, 0.2);
}
END_TEST

START_TEST(keeps_lock_when_tones_come_later)
{
    const real_channel through = {"clean", 2, 0.2, 2};
    send(&through, 1);
    for (size_t i = samples.n_samples * 3 / 4; i < samples.n_samples; i++)
        samples.samples[i] += 1.6 * phasor_of_cycles(0.07 * (double)i);
    receive(&through, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release);
    add_sweep(tests, locks_on_a_hard_channel, COUNT_OF(hard_channels));
    add_sweep(tests, locks_with_any_echo_and_tone, 12);
    tcase_add_test(tests, mirrored_tones_are_no_imbalance);
    tcase_add_test(tests, keeps_lock_when_tones_come_later);
}
