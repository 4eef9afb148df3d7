/* From bare samples to frames, with nothing told: every frame must come, the first too, and as clean as the
 * channel left it. */
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/complex_math.h"
#include "rx/dvbs2/options.h"
#include "rx/dvbs2/plheader.h"
#include "support/harness.h"
#include "support/sync_testbench.h"
#include "support/whole_channel.h"

enum { QPSK_1_4_SHORT = 7, QPSK_1_2_SHORT = 19, APSK32_SHORT = 99, DUMMY = 0 };
enum { IDLE_LINK_FRAMES = 40 };

static const double SYMBOL_RATE_HZ = 1e6;

static sync_frames sent;
static sync_report report;
static sample_buffer samples;

static void send(uint8_t pls, size_t n_frames, const channel_options *path)
{
    sync_make_frames(&sent, &pls, 1, n_frames, path->seed);
    assert_ok(channel_apply(path, sent.symbols, sent.start[n_frames], &samples));
}

static void receive(double samples_per_symbol, waveform_options options)
{
    options.sample_rate_hz = samples_per_symbol * SYMBOL_RATE_HZ;
    options.frontend = options.frontend == FRONTEND_AUTO ? FRONTEND_FAST : options.frontend;
    sync_testbench_run(options, &samples, &sent, 0, &report);
}

static void release(void)
{
    free(sent.symbols);
    free(samples.samples);
    sent.symbols = NULL;
    samples = (sample_buffer){0};
}

static void assert_all_arrived(const char *name)
{
    ck_assert_msg(report.n_arrived == sent.n_frames && report.n_strays == 0 && report.n_breaks == 0,
                  "%s: %zu of %zu frames, %zu strays, %zu breaks; %s", name, report.n_arrived, sent.n_frames,
                  report.n_strays, report.n_breaks, report.log);
    for (size_t i = 0; i < sent.n_frames; i++)
        ck_assert_msg(fabs(report.frames[i].frequency_miss) < 1, "%s: frame %zu's carrier is off", name, i);
}

/* The nearest sample is half a sample off at most, and the timing has an error of its own. */
static void assert_first_samples(const channel_options *path, double timing_error_symbols)
{
    const double samples_per_symbol = path->samples_per_symbol * (1 + 1e-6 * path->sco_ppm);
    for (size_t i = 0; i < sent.n_frames; i++)
        ck_assert_double_eq_tol((double)report.frames[i].first_sample,
                                (path->delay_symbols + (double)sent.start[i]) * samples_per_symbol,
                                0.5 + timing_error_symbols * samples_per_symbol);
}

static const struct clean_case {
    const char *name;
    channel_options path;
} clean_cases[] = {
    {"no resampling", {2, 0.2, .sco_ppm = 100, .cfo = 0.05, .delay_symbols = 10.3}},
    {"resampled", {2.4, 0.25, .sco_ppm = -100, .cfo = -0.25, .delay_symbols = 10.6}},
    {"wraps round the band", {1.25, 0.2, .cfo = 0.25, .delay_symbols = 10}},
    {"sharpest roll-off", {3.9, 0.05, .cfo = 0.1, .delay_symbols = 30.5}},
    {"widest roll-off", {1.95, 0.35, .cfo = -0.1, .delay_symbols = 10.9}},
    {"decimated", {8, 0.15, .sco_ppm = 20, .gain_db = -150, .delay_symbols = 10}},
    {"fewest samples a symbol", {1.06, 0.05, .delay_symbols = 30}},
    {"most samples a symbol", {119.7, 0.1, .cfo = 0.25, .gain_db = 90, .delay_symbols = 20}},
};

/* Distortion at -45 dB costs 32APSK 9/10 0.005 dB. */
START_TEST(adds_no_distortion)
{
    const struct clean_case *c = &clean_cases[_i / 2];
    const frontend_choice form = _i % 2 ? FRONTEND_FAST : FRONTEND_LIQUID;
    send(APSK32_SHORT, 3, &c->path);
    receive(c->path.samples_per_symbol, (waveform_options){.frontend = form});
    assert_all_arrived(c->name);
    ck_assert_msg(report.esn0_db > 45, "%s: %.1f dB", c->name, report.esn0_db);
    assert_first_samples(&c->path, 0.01);
    ck_assert_int_eq(report.last.frontend, form);
    ck_assert_double_eq(report.last.rolloff, c->path.rolloff);
    ck_assert_double_eq_tol(report.last.symbol_rate_hz, SYMBOL_RATE_HZ * (1 - 1e-6 * c->path.sco_ppm), 3);
    ck_assert_double_eq_tol(report.frames[2].cfo_hz, c->path.cfo * SYMBOL_RATE_HZ, 100);
}
END_TEST

START_TEST(weakest_signal_from_any_start)
{
    const double spread = (_i + 0.5) / 8;
    const channel_options path = {.samples_per_symbol = 2 + 0.4 * (_i % 2),
                                  .rolloff = _i % 4 == 3 ? 0.05 : 0.2,
                                  .delay_symbols = _i % 3 * 70000 + spread,
                                  .sco_ppm = 200 * spread - 100,
                                  .cfo = 0.25 - 0.5 * spread,
                                  .has_noise = true,
                                  .esn0_db = -2.15,
                                  .seed = _i};
    send(QPSK_1_4_SHORT, 10, &path);
    receive(path.samples_per_symbol, (waveform_options){.symbol_rate_hz = _i >= 4 ? SYMBOL_RATE_HZ : 0});
    assert_all_arrived("weak");
    assert_first_samples(&path, 0.15);
    ck_assert_double_eq_tol(report.esn0_db, path.esn0_db, 0.1);
}
END_TEST

START_TEST(weak_narrow_carrier_keeps_its_first_frame)
{
    send(QPSK_1_4_SHORT, 2,
         &(channel_options){40, 0.2, .cfo = 0.1, .has_noise = true, .esn0_db = -2.15, .seed = 6});
    receive(40, (waveform_options){0});
    assert_all_arrived("narrow");
}
END_TEST

START_TEST(a_fast_input_keeps_its_first_frame_after_long_noise)
{
    const channel_options path = {2, 0.2, .delay_symbols = 1.1e6, .has_noise = true, .esn0_db = 15};
    send(APSK32_SHORT, 160, &path);
    sync_testbench_run((waveform_options){.sample_rate_hz = 200e6, .symbol_rate_hz = _i * 100e6}, &samples,
                       &sent, 0, &report);
    assert_all_arrived("fast");
    assert_first_samples(&path, 0.05);
}
END_TEST

START_TEST(forgives_rough_settings)
{
    const double sign = _i ? -1 : 1;
    send(QPSK_1_2_SHORT, 4, &(channel_options){3, 0.2, .cfo = sign * 0.45, .has_noise = true, .esn0_db = 3});
    receive(3, (waveform_options){.symbol_rate_hz = (1 + sign * 0.01) * SYMBOL_RATE_HZ, .rolloff = 0.25});
    assert_all_arrived("rough");
    ck_assert_double_eq(report.last.rolloff, 0.25);
}
END_TEST

START_TEST(finds_an_inverted_spectrum)
{
    send(QPSK_1_2_SHORT, 4, &(channel_options){2, 0.35, .cfo = 0.1, .has_noise = true, .esn0_db = 1});
    for (size_t i = 0; i < samples.n_samples; i++)
        samples.samples[i] = conjf(samples.samples[i]);
    receive(2, (waveform_options){0});
    assert_all_arrived("inverted");
    ck_assert(report.last.inverted);
    ck_assert_double_eq_tol(report.frames[3].cfo_hz, -1e5, 2000);
}
END_TEST

static void add_carrier(const channel_options *path, size_t n_frames)
{
    static sync_frames other;
    sample_buffer added = {0};
    sync_make_frames(&other, (const uint8_t[]){QPSK_1_2_SHORT}, 1, n_frames, path->seed);
    assert_ok(channel_apply(path, other.symbols, other.start[n_frames], &added));
    for (size_t i = 0; i < MIN(added.n_samples, samples.n_samples); i++)
        samples.samples[i] += added.samples[i];
    free(other.symbols);
    free(added.samples);
}

static const struct neighbour_case {
    const char *name;
    double rolloff, gain_db;
    uint64_t seed;
} neighbour_cases[] = {
    {"equal", 0.2, 0, 7},
    {"tightly packed", 0.05, 0, 7},
    {"stronger", 0.35, 15, 7},
    {"with the same data", 0.2, 0, 0},
};

START_TEST(picks_one_carrier_of_three)
{
    const struct neighbour_case *c = &neighbour_cases[_i];
    const double centre = 0.9;
    send(QPSK_1_2_SHORT, 4,
         &(channel_options){6, c->rolloff, .cfo = centre, .has_noise = true, .esn0_db = 3});
    for (int side = -1; side <= 1; side += 2)
        add_carrier(&(channel_options){6, c->rolloff, .cfo = centre + side * (1 + c->rolloff),
                                       .gain_db = c->gain_db, .seed = c->seed * (side + 2)},
                    4);
    receive(6, (waveform_options){.frequency_offset_hz = (centre - 0.2) * SYMBOL_RATE_HZ});
    assert_all_arrived(c->name);
    ck_assert_double_eq_tol(report.esn0_db, 3, 0.15);
    ck_assert_double_eq_tol(report.frames[3].cfo_hz, 0.2 * SYMBOL_RATE_HZ, 2000);
}
END_TEST

/* A spur and its image are as alike as two roll-off bands, and one here lies right on an edge. */
START_TEST(ignores_tones)
{
    send(QPSK_1_2_SHORT, 4, &(channel_options){4, 0.2, .has_noise = true, .esn0_db = 6});
    for (size_t i = 0; i < samples.n_samples; i++)
        samples.samples[i] += 0.1 * phasor_of_cycles(0.125 * (double)i) +
                              0.1 * creal(phasor_of_cycles(0.03 * (double)i)) +
                              3 * creal(phasor_of_cycles(0.3 * (double)i));
    receive(4, (waveform_options){0});
    assert_all_arrived("tones");
    ck_assert_double_gt(report.esn0_db, 5.5);
}
END_TEST

/* The same few symbols over and over make lines all over the spectrum. */
START_TEST(finds_a_carrier_of_mostly_dummies)
{
    sync_make_frames(&sent, (const uint8_t[]){DUMMY}, 1, 30, 1);
    for (size_t i = 1; i < sent.n_frames; i++)
        memcpy(sent.symbols + sent.start[i], sent.symbols, sent.start[1] * sizeof *sent.symbols);
    assert_ok(channel_apply(&(channel_options){3, 0.2, .cfo = 0.1, .has_noise = true, .esn0_db = 15},
                            sent.symbols, sent.start[sent.n_frames], &samples));
    receive(3, (waveform_options){0});
    ck_assert(report.last.locked);
    ck_assert_uint_eq(report.n_arrived + report.n_strays + report.n_breaks, 0);
}
END_TEST

/* True dummy frames are all alike. Every `n_in_turn`th frame holds data. */
static void make_idle_link(size_t n_in_turn, uint32_t gold_code)
{
    static dvbs2_pl_scrambler scrambler;
    assert_ok(dvbs2_pl_scrambler_init(&scrambler, gold_code));
    uint8_t pattern[IDLE_LINK_FRAMES] = {QPSK_1_2_SHORT};
    sync_make_frames(&sent, pattern, n_in_turn, IDLE_LINK_FRAMES, gold_code);
    for (size_t i = 0; i < sent.n_frames; i++) {
        if (sent.pls[i] != DUMMY)
            continue;
        float complex *body = sent.symbols + sent.start[i] + DVBS2_HEADER_SYMBOLS;
        const size_t n_symbols = DVBS2_MIN_FRAME_SYMBOLS - DVBS2_HEADER_SYMBOLS;
        for (size_t k = 0; k < n_symbols; k++)
            body[k] = DVBS2_PILOT;
        dvbs2_pl_scramble(&scrambler, body, n_symbols);
    }
}

START_TEST(an_idle_link_is_taken_for_no_other_rate)
{
    static const double rolloffs[] = {0.05, 0.1, 0.15, 0.2, 0.25, 0.35};
    const random_words draw = random_block((random_sequence){.seed = _i}, 0);
    const size_t n_in_turn = (const size_t[]){10, 20, IDLE_LINK_FRAMES}[draw.word[0] % 3];
    const channel_options path = {.samples_per_symbol = (const double[]){2, 1.5, 2, 3.3}[_i % 4],
                                  .rolloff = rolloffs[_i % COUNT_OF(rolloffs)],
                                  .delay_symbols = 30,
                                  .cfo = (draw.word[1] % 601 - 300.0) / 1000,
                                  .has_noise = true,
                                  .esn0_db = draw.word[2] % 30,
                                  .seed = _i};
    make_idle_link(n_in_turn, _i % 3 ? draw.word[3] % DVBS2_MAX_GOLD_CODE : 0);
    assert_ok(channel_apply(&path, sent.symbols, sent.start[sent.n_frames], &samples));
    receive(path.samples_per_symbol, (waveform_options){0});
    ck_assert_msg(report.n_arrived == IDLE_LINK_FRAMES / n_in_turn && !report.log[0],
                  "seed %d: %zu frames; %s", _i, report.n_arrived, report.log);
    ck_assert_uint_eq(report.n_strays + report.n_breaks, 0);
    ck_assert_double_eq(report.last.rolloff, path.rolloff);
    ck_assert_double_eq_tol(report.last.symbol_rate_hz, SYMBOL_RATE_HZ, 20);
}
END_TEST

START_TEST(bare_symbols_are_mixed_down_and_placed)
{
    const channel_options path = {
        1, 0.2, .delay_symbols = 1234, .cfo = 0.3713, .has_noise = true, .esn0_db = 20};
    send(APSK32_SHORT, 6, &path);
    receive(1, (waveform_options){.symbol_rate_hz = SYMBOL_RATE_HZ, .frequency_offset_hz = 361234});
    assert_all_arrived("bare");
    assert_first_samples(&path, 0);
    ck_assert_double_eq_tol(report.esn0_db, path.esn0_db, 0.15);
    ck_assert_double_eq_tol(report.frames[5].cfo_hz, 371300 - 361234, 100);
}
END_TEST

START_TEST(one_frame_of_bare_symbols)
{
    const double cfo = (const double[]){0, 0.07, -0.22}[_i];
    send(APSK32_SHORT, 1, &(channel_options){1, 0.2, .cfo = cfo, .has_noise = true, .esn0_db = 13});
    receive(1, (waveform_options){.symbol_rate_hz = SYMBOL_RATE_HZ});
    assert_all_arrived("bare");
    ck_assert_double_eq_tol(report.frames[0].cfo_hz, cfo * SYMBOL_RATE_HZ, 500);
}
END_TEST

static const struct failing_case {
    channel_options path;
    double symbol_rate_hz;
    bool has_headers;
    const char *advice;
} failing_cases[] = {
    {{2, 0.2, .has_noise = true, .esn0_db = -60, .gain_db = -83}, 0, true, "only noise, at -20 dBFS"},
    {{2, 0.2, .gain_db = -2000}, 0, true, "silent"},
    {{5, 0.2, .cfo = 1.5, .has_noise = true, .esn0_db = 9}, 0, true, "try `frequency-offset = 1"},
    {{2, 0.2, .has_noise = true, .esn0_db = 9}, 0.8e6, true, "no carrier of 800000 baud"},
    {{2, 0.2, .has_noise = true, .esn0_db = 9}, 0, false, "no DVB-S2 headers"},
};

START_TEST(says_why_it_cannot_lock)
{
    const struct failing_case *c = &failing_cases[_i];
    sync_make_frames(&sent, (const uint8_t[]){QPSK_1_2_SHORT}, 1, c->has_headers ? 8 : 60, 1);
    for (size_t i = 0; !c->has_headers && i < sent.n_frames; i++)
        memcpy(sent.symbols + sent.start[i], sent.symbols + sent.start[i] + 1000,
               DVBS2_HEADER_SYMBOLS * sizeof *sent.symbols);
    assert_ok(channel_apply(&c->path, sent.symbols, sent.start[sent.n_frames], &samples));
    receive(c->path.samples_per_symbol, (waveform_options){.symbol_rate_hz = c->symbol_rate_hz});
    ck_assert(!report.was_locked);
    ck_assert_uint_eq(report.n_arrived + report.n_strays + report.n_breaks, 0);
    ck_assert_msg(strstr(report.log, c->advice), "no \"%s\" in \"%s\"", c->advice, report.log);
    ck_assert_msg(strchr(report.log, '\n') == strrchr(report.log, '\n'), "said twice: %s", report.log);
}
END_TEST

/* Runs of any length, from a single sample up, and of any finite values. */
START_TEST(survives_scraps_and_wild_values)
{
    const double samples_per_symbol = (const double[]){2, 1.3, 17}[_i % 3];
    send(APSK32_SHORT, 2, &(channel_options){samples_per_symbol, 0.2, .seed = _i});
    const size_t n_samples = samples.n_samples;
    uint8_t *exponents = malloc(n_samples);
    random_fill_bytes(exponents, n_samples, (random_sequence){.seed = _i});
    for (size_t i = 0; i < n_samples && _i >= 6; i++)
        samples.samples[i] *= exponents[i / 700] % 4 ? 1 : ldexpf(1, exponents[i] - 140);
    free(exponents);
    for (samples.n_samples = n_samples; samples.n_samples > 0; samples.n_samples /= 9) {
        receive(samples_per_symbol, (waveform_options){.symbol_rate_hz = _i / 3 % 2 * SYMBOL_RATE_HZ});
        ck_assert(report.was_locked || strstr(report.log, "no lock"));
    }
}
END_TEST

START_TEST(refuses_impossible_rates)
{
    void *state;
    waveform_layout layout;
    assert_fails(dvbs2_waveform.create(
                     &state, &(waveform_options){.sample_rate_hz = 1e6, .symbol_rate_hz = 2e6}, &layout),
                 QCRX_ERR_ARGUMENT, "0.5 samples a symbol");
    assert_fails(dvbs2_waveform.create(
                     &state, &(waveform_options){.sample_rate_hz = 1e6, .symbol_rate_hz = 1e3}, &layout),
                 QCRX_ERR_ARGUMENT, "1000 samples a symbol");
    assert_fails(dvbs2_waveform.create(
                     &state, &(waveform_options){.sample_rate_hz = 1e6, .frequency_offset_hz = 6e5}, &layout),
                 QCRX_ERR_ARGUMENT, "lies outside");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, adds_no_distortion, 0, 2 * COUNT_OF(clean_cases));
    add_sweep(tests, weakest_signal_from_any_start, 8);
    tcase_add_test(tests, weak_narrow_carrier_keeps_its_first_frame);
    tcase_add_loop_test(tests, a_fast_input_keeps_its_first_frame_after_long_noise, 0, 2);
    tcase_add_loop_test(tests, forgives_rough_settings, 0, 2);
    tcase_add_test(tests, finds_an_inverted_spectrum);
    tcase_add_loop_test(tests, picks_one_carrier_of_three, 0, COUNT_OF(neighbour_cases));
    tcase_add_test(tests, ignores_tones);
    tcase_add_test(tests, finds_a_carrier_of_mostly_dummies);
    add_sweep(tests, an_idle_link_is_taken_for_no_other_rate, 24);
    tcase_add_test(tests, bare_symbols_are_mixed_down_and_placed);
    tcase_add_loop_test(tests, one_frame_of_bare_symbols, 0, 3);
    tcase_add_loop_test(tests, says_why_it_cannot_lock, 0, COUNT_OF(failing_cases));
    tcase_add_loop_test(tests, survives_scraps_and_wild_values, 0, 12);
    tcase_add_test(tests, refuses_impossible_rates);
}
