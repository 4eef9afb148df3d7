/* The demodulator, on frames whose header and rough start it is told. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "support/harness.h"
#include "support/wifi_link.h"

enum { LAST = WIFI_DEMOD_ATTEMPTS - 1, N_FRAMES = 10 };

#define MODE(format_, mhz, mcs_, guard_, ...)                                                                \
    .mode = {                                                                                                \
        .format = WIFI_##format_, .width = WIFI_##mhz##_MHZ, .mcs = (mcs_), .guard = (guard_), __VA_ARGS__}
#define LDPC .is_ldpc = true
#define BCC .is_ldpc = false

typedef struct {
    const char *name;
    wifi_link_case link;
} named_link;

/* The first attempt must get each. Those with no echo are 1 dB above the published figure for a perfect
 * receiver's loss of a tenth. */
static const named_link easy_links[] = {
    {"VHT20 MCS 0", {MODE(VHT, 20, 0, 16, LDPC), 500, 0.3f, .ppm = 40, .cfo_error_hz = 15e3f}},
    {"VHT20 MCS 8", {MODE(VHT, 20, 8, 8, LDPC), 1458, 22.6f, .ppm = -40}},
    {"VHT40 MCS 2", {MODE(VHT, 40, 2, 8, LDPC), 1458, 5.8f, .ppm = 40}},
    {"VHT80 MCS 9", {MODE(VHT, 80, 9, 16, LDPC), 1458, 24.5f, .ppm = 40}},
    {"HT40 MCS 3 STBC", {MODE(HT, 40, 3, 8, LDPC, .is_stbc = true), 1458, 8.9f, .ppm = 40}},
    {"STBC, 7 kHz off", {MODE(HT, 20, 7, 16, LDPC, .is_stbc = true), 1458, 19, .cfo_error_hz = 7e3f}},
    {"legacy 48 Mbit/s", {MODE(LEGACY, 20, 6, 16, BCC), 500, 19, .ppm = 40}},
    {"HE20, 20 kHz off", {MODE(HE, 20, 1, 64, LDPC, .he_ltf_size = 4), 500, 3.3f, .cfo_error_hz = 20e3f}},
    {"HE40 2x LTF", {MODE(HE, 40, 11, 16, LDPC, .he_ltf_size = 2), 1458, 29.9f, .ppm = 20}},
    {"echo", {MODE(VHT, 20, 4, 8, LDPC), 1458, 21, .ppm = 40, .echo = 0.9f, .echo_ns = 150}},
    {"late strongest path", {MODE(VHT, 20, 7, 16, LDPC), 1458, 26, .echo = 1.5f, .echo_ns = 650}},
    {"100 ns of delay spread", {MODE(VHT, 80, 7, 16, LDPC), 1458, 28, .rms_delay_ns = 100}},
    {"timed late", {MODE(HT, 20, 7, 8, LDPC), 1458, 19, .late_samples = 4}},
    {"timed early", {MODE(HT, 20, 7, 8, LDPC), 1458, 19, .late_samples = -4}},
    {"wandering phase", {MODE(VHT, 20, 7, 16, LDPC), 1458, 19.5f, .phase_walk_rad = 0.03f}},
    {"jumping phase", {MODE(VHT, 20, 7, 16, LDPC), 1458, 20, .phase_jump_rad = 0.2f}},
    {"drooping gain", {MODE(VHT, 20, 8, 16, LDPC), 1458, 24, .droop_db = 1.5f}},
    {"beamformed", {MODE(VHT, 40, 7, 16, LDPC), 1458, 23, .is_beamformed = true}},
    {"huge", {MODE(HT, 20, 7, 16, LDPC), 500, 19, .level_db = 250}},
    {"tiny", {MODE(HT, 20, 7, 16, LDPC), 500, 19, .level_db = -250}},
    {"one symbol, no noise", {MODE(VHT, 80, 9, 16, LDPC), 20, 200, .ppm = 0}},
};

START_TEST(the_first_attempt_gets_ordinary_frames)
{
    const wifi_link_result result = wifi_link_run(&easy_links[_i].link, N_FRAMES, 1);
    ck_assert_msg(result.n_good[0] == N_FRAMES, "%s: %d good", easy_links[_i].name, result.n_good[0]);
}
END_TEST

static const named_link hard_links[] = {
    /* As a real chip's frame was: an error of -18 dB, 0.3 rad between symbols, and an L-LTF 7 kHz off. */
    {"STBC with phase jumps",
     {MODE(HT, 20, 7, 16, LDPC, .is_stbc = true), 1000, 18, .cfo_error_hz = 7e3f, .phase_jump_rad = 0.21f}},
    {"beamformed", {MODE(VHT, 20, 7, 16, LDPC), 1458, 20, .is_beamformed = true}},
    {"the clock's leakage", {MODE(HE, 80, 11, 64, LDPC, .he_ltf_size = 4), 1458, 30.5f, .ppm = 70}},
    {"DC", {MODE(VHT, 20, 7, 16, LDPC), 1458, 21, .ppm = 40, .tone = 0.3f}},
    {"a tone as strong as the signal", {MODE(VHT, 20, 7, 16, LDPC), 1458, 21, .tone = 1, .tone_hz = 2.1e6f}},
    {"I/Q imbalance", {MODE(VHT, 20, 8, 16, LDPC), 1458, 25, .ppm = 40, .image = 0.09f}},
    {"a burst", {MODE(VHT, 20, 4, 16, LDPC), 1458, 14, .burst = 1}},
};

START_TEST(later_attempts_get_frames_that_fail)
{
    const wifi_link_result result = wifi_link_run(&hard_links[_i].link, 2 * N_FRAMES, 1);
    ck_assert_msg(result.n_good[0] <= N_FRAMES && result.n_good[LAST] >= 2 * N_FRAMES - 3,
                  "%s: %d good, then %d", hard_links[_i].name, result.n_good[0], result.n_good[LAST]);
}
END_TEST

/* By its end the frame has moved further than its guard interval is long. */
START_TEST(the_window_follows_the_clock_through_the_longest_frames)
{
    const wifi_link_case link = {MODE(HT, 20, 1, 8, LDPC), 9700, 3.3f, .ppm = _i ? 100 : -100};
    ck_assert_int_eq(wifi_link_run(&link, 2, 1).n_good[0], 2);
}
END_TEST

START_TEST(the_half_before_a_collision_or_a_cut_is_kept)
{
    const wifi_link_case link = {MODE(VHT, 20, _i / 2 ? 7 : 1, 16, LDPC),
                                 4000,
                                 _i / 2 ? 20 : 4.3f,
                                 .ppm = 40,
                                 .is_cut = _i % 2,
                                 .collision = 10};
    ck_assert_double_eq_tol(wifi_link_run(&link, 4, 1).solved_share, 0.45, 0.05);
}
END_TEST

/* BPSK's capacity is 0.721 bit at 0 dB, and 0.683 at -0.5 dB. LLRs of the wrong scale would show less. */
START_TEST(llrs_hold_nearly_all_the_information)
{
    const wifi_link_case link = {MODE(VHT, 40, 0, 16, LDPC), 500, 0, .ppm = 40};
    const wifi_link_result result = wifi_link_run(&link, N_FRAMES, 1);
    ck_assert_double_gt(result.information[0], 0.695);
    ck_assert_double_lt(result.information[0], 0.73);
}
END_TEST

START_TEST(reports_are_true)
{
    const wifi_link_case link = {MODE(VHT, 20, 3, 16, LDPC), 1458, 10.f * (float)(_i + 1), .ppm = 40,
                                 .cfo_error_hz = 4e3f / powf(3, (float)_i)};
    const wifi_link_result result = wifi_link_run(&link, N_FRAMES, 1);
    ck_assert_double_eq_tol(result.esn0_db, link.esn0_db, 0.4);
    ck_assert_double_lt(result.cfo_error_hz, 50);
}
END_TEST

START_TEST(hopeless_frames_are_not_decoded)
{
    const wifi_link_case link = {MODE(VHT, 20, 7, 16, LDPC), 500, 13, .ppm = 40};
    const wifi_link_result result = wifi_link_run(&link, N_FRAMES, 1);
    ck_assert_int_eq(result.n_tried[0] + result.n_tried[1], 0);
}
END_TEST

START_TEST(weak_frames_are_decoded_once)
{
    const wifi_link_case link = {MODE(VHT, 40, 7, 16, LDPC), 3000, 16.7f, .ppm = 40};
    const wifi_link_result result = wifi_link_run(&link, N_FRAMES, 1);
    ck_assert_int_ge(result.n_tried[0], N_FRAMES / 2);
    ck_assert_int_le(result.n_tried[1], 2);
}
END_TEST

/* Its codeword is mostly shortened, so its rate is far below the mode's. */
START_TEST(a_short_frame_is_tried_below_its_modes_need)
{
    const wifi_link_case link = {MODE(HT, 40, 7, 16, LDPC), 14, 14, .ppm = 40};
    ck_assert_int_ge(wifi_link_run(&link, N_FRAMES, 1).n_good[0], N_FRAMES - 1);
}
END_TEST

enum { SILENCE, CONSTANT, NOISE, CUT_SHORT, WILD, N_NON_FRAMES };

/* The samples are no longer than they need be, so that a sanitizer sees any read beyond them. */
START_TEST(what_is_no_frame_gives_no_nan)
{
    const int kind = _i % N_NON_FRAMES;
    const wifi_format format = (wifi_format)(_i / N_NON_FRAMES);
    wifi_ppdu ppdu = {.format = format,
                      .width = format == WIFI_HE ? WIFI_40_MHZ : WIFI_20_MHZ,
                      .mcs = 5,
                      .guard = 16,
                      .he_ltf_size = 2,
                      .is_ldpc = format != WIFI_LEGACY,
                      .is_stbc = format == WIFI_HT,
                      .is_ampdu = format >= WIFI_VHT,
                      .may_smooth = true};
    ck_assert(wifi_ppdu_for_payload(&ppdu, 1000));
    const size_t unit = wifi_n_subchannels(ppdu.width), count = (ppdu.n_samples + WIFI_DEMOD_MARGIN) * unit;
    float complex *samples = calloc(count, sizeof *samples);
    if (kind >= NOISE)
        random_fill_normals((float *)samples, 2 * (kind == CUT_SHORT ? ppdu.data_start * unit : count),
                            (random_sequence){.seed = 1});
    for (size_t i = 0; i < count; i++)
        samples[i] = kind == CONSTANT ? 1 : kind == WILD && i % 701 == 700 ? 1e38f : samples[i];
    int8_t *known = calloc(ppdu.n_symbols, ppdu.coded_bits_per_symbol);
    wifi_demodulator *demodulator = wifi_demodulator_create(ppdu.width);
    wifi_demod_history history;
    waveform_frame frame = {0};
    for (unsigned attempt = 0; attempt < WIFI_DEMOD_ATTEMPTS; attempt++) {
        known[attempt] = 1;
        const wifi_demod_input input = {&ppdu, samples, 1e5, known, attempt + 1};
        const int8_t *llr = wifi_demodulate(demodulator, &input, attempt, &history, &frame);
        ck_assert(!llr || kind != SILENCE);
        ck_assert(isfinite(frame.esn0_db) && isfinite(frame.cfo_hz));
        for (size_t i = 0; i < frame.n_plot_points; i++)
            ck_assert(isfinite(crealf(frame.plot[i])) && isfinite(cimagf(frame.plot[i])));
    }
    wifi_demodulator_destroy(demodulator);
    free(known);
    free(samples);
}
END_TEST

void add_tests(TCase *tests)
{
    add_sweep(tests, the_first_attempt_gets_ordinary_frames, COUNT_OF(easy_links));
    add_sweep(tests, later_attempts_get_frames_that_fail, COUNT_OF(hard_links));
    add_sweep(tests, the_window_follows_the_clock_through_the_longest_frames, 2);
    add_sweep(tests, the_half_before_a_collision_or_a_cut_is_kept, 4);
    tcase_add_test(tests, llrs_hold_nearly_all_the_information);
    add_sweep(tests, reports_are_true, 3);
    tcase_add_test(tests, hopeless_frames_are_not_decoded);
    tcase_add_test(tests, weak_frames_are_decoded_once);
    tcase_add_test(tests, a_short_frame_is_tried_below_its_modes_need);
    tcase_add_loop_test(tests, what_is_no_frame_gives_no_nan, 0, N_NON_FRAMES * WIFI_N_FORMATS);
}
