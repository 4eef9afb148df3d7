/* Finding Wi-Fi frames: at any rate, offset and level, beside and under other signals, and when weak. */
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/complex_math.h"
#include "support/harness.h"
#include "support/wifi_scene.h"

#define NO_OPTIONS NULL, 0

typedef struct {
    size_t n_missing;
    qcrx_receiver_status status;
} outcome;

/* Frees the scene. */
static outcome receive(wifi_scene *scene, const qcrx_option *options, size_t n_options)
{
    qcrx_receiver *rx = wifi_scene_receiver(scene, options, n_options);
    packet_list records = receive_signal(rx, &scene->signal, SIZE_MAX);
    const outcome result = {wifi_scene_count_missing(scene, &records), status_of(rx)};
    packet_list_free(&records);
    qcrx_receiver_destroy(rx);
    signal_free(&scene->signal);
    return result;
}

static void assert_whole(outcome result)
{
    ck_assert_uint_eq(result.n_missing, 0);
    ck_assert_uint_eq(result.status.n_frames_failed, 0);
    ck_assert_uint_eq(result.status.n_frames_unreceivable, 0);
}

static double draw(int seed, uint32_t index, double least, double most)
{
    const random_words words = random_block((random_sequence){.seed = (uint64_t)seed}, index);
    return least + (most - least) * random_uniform(words.word[0]);
}

static const double RATES_HZ[] = {20e6, 20.48e6, 25e6, 30.72e6, 40e6,     50e6,
                                  56e6, 61.44e6, 80e6, 100e6,   122.88e6, 160e6};

START_TEST(a_channel_is_received_at_any_rate_offset_and_level)
{
    wifi_scene scene = {.sample_rate_hz = RATES_HZ[_i % COUNT_OF(RATES_HZ)]};
    const double room_hz = _i < (int)COUNT_OF(RATES_HZ) ? 0 : (scene.sample_rate_hz - 20e6) / 2;
    const double offset_hz = draw(_i, 0, -room_hz, room_hz), gain_db = draw(_i, 1, -600, 200);
    wifi_scene_add(&scene, (wifi_sender){.modes = "legacy-54,ht20-7:stbc,vht20-8:short,he20-9",
                                         .n_frames = 4,
                                         .gap_us = 10,
                                         .start_us = draw(_i, 2, 700, 830),
                                         .gain_db = gain_db,
                                         .offset_hz = offset_hz + draw(_i, 3, -300e3, 300e3)});
    wifi_scene_add_noise(&scene, gain_db - 36);
    wifi_scene_add_tone(&scene, 0, gain_db + 6);
    char offset[32];
    snprintf(offset, sizeof offset, "%.0f", offset_hz);
    assert_whole(receive(&scene, OPTIONS({"frequency-offset", offset})));
}
END_TEST

START_TEST(either_front_end_picks_a_channel_from_between_stronger_ones)
{
    wifi_scene scene = {.sample_rate_hz = 61.44e6};
    for (int side = -1; side <= 1; side += 2)
        wifi_scene_add(&scene, (wifi_sender){.modes = "vht20-4",
                                             .n_frames = 3,
                                             .gap_us = 5,
                                             .gain_db = 12,
                                             .offset_hz = 0.5e6 + side * 20e6,
                                             .is_unwanted = true});
    wifi_scene_add(
        &scene, (wifi_sender){.modes = "vht20-3,he20-2", .n_frames = 2, .start_us = 30, .offset_hz = 0.5e6});
    wifi_scene_add_noise(&scene, -30);
    assert_whole(receive(&scene, OPTIONS({"frequency-offset", "500k"}, {"bandwidth", "20"},
                                         {"frontend", _i == 0 ? "fast" : "liquid"})));
}
END_TEST

/* With no noise, even the faintest image of a frame could be decoded. */
START_TEST(frames_of_every_width_and_part_come_out_once)
{
    wifi_scene scene = {.sample_rate_hz = _i == 0 ? 80e6 : 100e6};
    wifi_scene_add(&scene,
                   (wifi_sender){.modes =
                                     "vht80-9,he80-11,ht40-7:part0,he40-9:part1,legacy80-24,legacy40-6:part1,"
                                     "legacy-54:part0,ht20-5:part1,vht20-8:part2,he20-7:part3",
                                 .bandwidth_mhz = 80,
                                 .n_frames = 10,
                                 .gap_us = 5,
                                 .offset_hz = -120e3});
    wifi_scene_add(&scene, (wifi_sender){.modes = "vht20-7", .start_us = 1000});
    wifi_scene_add(&scene, (wifi_sender){.modes = "vht40-7", .start_us = 1100});
    assert_whole(receive(&scene, NO_OPTIONS));
}
END_TEST

START_TEST(frames_in_different_parts_are_received_at_once)
{
    const char *modes[] = {"legacy-24", "vht20-3", "he20-3", "vht40-3"};
    const double width_hz = _i % 4 == 3 ? 40e6 : 20e6;
    wifi_scene scene = {.sample_rate_hz = 80e6};
    for (int part = 0; part * width_hz < 80e6; part++)
        wifi_scene_add(&scene,
                       (wifi_sender){.modes = modes[_i % 4],
                                     .start_us = _i < 4 ? 10 : draw(_i, (uint32_t)part, 0, 30),
                                     .offset_hz = (part + 0.5) * width_hz - 40e6 + (_i < 4 ? 0 : part * 40e3),
                                     .gain_db = -2 * part});
    wifi_scene_add_noise(&scene, -35);
    assert_whole(receive(&scene, NO_OPTIONS));
}
END_TEST

/* A tone's Es/N0 is 0 dB. At most 2% may be lost. */
START_TEST(the_weakest_frames_are_found)
{
    const char *modes[] = {"ht20-0", "vht20-0", "he20-0"};
    wifi_scene scene = {.sample_rate_hz = 20e6};
    wifi_scene_add(&scene, (wifi_sender){.modes = modes[_i],
                                         .n_frames = 500,
                                         .mpdu_bytes = 44,
                                         .gap_us = 7.3,
                                         .offset_hz = (_i - 1) * 400e3});
    wifi_scene_add_noise(&scene, 0);
    ck_assert_uint_le(receive(&scene, NO_OPTIONS).n_missing, 10);
}
END_TEST

START_TEST(a_frame_on_the_border_of_two_blocks_comes_out_once_and_on_time)
{
    const double block_us = 819.2, step = _i == 0 ? 1 : 1.536;
    wifi_scene scene = {.sample_rate_hz = 20e6 * step};
    enum { N_FRAMES = 13 };
    for (int i = 0; i < N_FRAMES; i++)
        wifi_scene_add(&scene,
                       (wifi_sender){.modes = "legacy-24", .start_us = (i + 1) * block_us + (i - 6) * 0.2});
    wifi_scene_add_noise(&scene, -20);
    qcrx_receiver *rx = wifi_scene_receiver(&scene, NO_OPTIONS);
    packet_list records = receive_signal(rx, &scene.signal, SIZE_MAX);
    ck_assert_uint_eq(wifi_scene_count_missing(&scene, &records), 0);
    for (int i = 0; i < N_FRAMES; i++)
        ck_assert_double_eq_tol((double)records.packets[1 + i].sample,
                                20 * step * ((i + 1) * block_us + (i - 6) * 0.2), 2 * step);
    packet_list_free(&records);
    qcrx_receiver_destroy(rx);
    signal_free(&scene.signal);
}
END_TEST

/* The weak frame is ruined, and its header claims the time of both later ones. */
START_TEST(strong_frames_are_received_during_a_weak_one)
{
    wifi_scene scene = {.sample_rate_hz = 20e6};
    wifi_scene_add(
        &scene, (wifi_sender){.modes = "legacy-6", .mpdu_bytes = 1500, .gain_db = -20, .is_unwanted = true});
    wifi_scene_add(&scene,
                   (wifi_sender){.modes = "vht20-3", .n_frames = 2, .gap_us = 5, .start_us = 3 + 4.7 * _i});
    wifi_scene_add_noise(&scene, -40);
    ck_assert_uint_eq(receive(&scene, NO_OPTIONS).n_missing, 0);
}
END_TEST

START_TEST(a_weak_frame_is_received_though_a_strong_one_covers_its_start)
{
    const double strong_frame_us = 36, covered_us = 4.8 - 1.5 * _i;
    wifi_scene scene = {.sample_rate_hz = 20e6};
    wifi_scene_add(&scene, (wifi_sender){.modes = "legacy-54"});
    wifi_scene_add(&scene, (wifi_sender){.modes = "legacy-24",
                                         .start_us = strong_frame_us - covered_us,
                                         .gain_db = -30,
                                         .offset_hz = 150e3});
    wifi_scene_add_noise(&scene, -55);
    assert_whole(receive(&scene, NO_OPTIONS));
}
END_TEST

START_TEST(frames_are_found_beside_a_tone)
{
    wifi_scene scene = {.sample_rate_hz = 20e6};
    wifi_scene_add(
        &scene,
        (wifi_sender){.modes = "vht20-0", .n_frames = 8, .gap_us = 50, .start_us = 50, .offset_hz = 100e3});
    wifi_scene_add_noise(&scene, -25);
    wifi_scene_add_tone(&scene, draw(_i, 0, -8e6, 8e6), -12);
    ck_assert_uint_eq(receive(&scene, NO_OPTIONS).n_missing, 0);
}
END_TEST

START_TEST(noise_tones_and_overlapping_channels_give_nothing)
{
    wifi_scene scene = {.sample_rate_hz = 40e6};
    wifi_scene_extend(&scene, 400000);
    if (_i == 1 || _i == 2)
        wifi_scene_add_tone(&scene, 1.25e6, 0);
    if (_i == 3)
        wifi_scene_add(&scene, (wifi_sender){.modes = "legacy-54",
                                             .n_frames = 20,
                                             .gap_us = 20,
                                             .start_us = 20,
                                             .offset_hz = 5e6,
                                             .is_unwanted = true});
    if (_i != 2)
        wifi_scene_add_noise(&scene, -20);
    const outcome result = receive(&scene, NO_OPTIONS);
    assert_whole(result);
    ck_assert_uint_eq(result.status.n_frames, 0);
}
END_TEST

START_TEST(a_frame_wider_than_the_channel_is_counted)
{
    wifi_scene scene = {.sample_rate_hz = 80e6};
    wifi_scene_add(
        &scene, (wifi_sender){.modes = "vht80-4,he80-4", .n_frames = 4, .gap_us = 10, .is_unwanted = true});
    wifi_scene_add_noise(&scene, -30);
    const outcome result = receive(&scene, OPTIONS({"frequency-offset", _i == 0 ? "20M" : "-30M"}));
    ck_assert_uint_eq(count_unreceivable(&result.status, "too_wide"), 4);
    ck_assert_uint_eq(result.status.n_frames_unreceivable, 4);
}
END_TEST

START_TEST(a_wide_frame_of_two_streams_is_counted_once)
{
    wifi_scene scene = {.sample_rate_hz = 80e6};
    wifi_scene_add(
        &scene, (wifi_sender){.modes = "vht80-4:streams", .n_frames = 3, .gap_us = 10, .is_unwanted = true});
    wifi_scene_add_noise(&scene, -30);
    const outcome result = receive(&scene, NO_OPTIONS);
    ck_assert_uint_eq(count_unreceivable(&result.status, "streams"), 3);
    ck_assert_uint_eq(result.status.n_frames_unreceivable, 3);
}
END_TEST

/* Without its L-SIG, an HT frame starts as a greenfield one does. */
START_TEST(greenfield_is_counted)
{
    wifi_scene scene = {.sample_rate_hz = 20e6};
    wifi_scene_add(&scene, (wifi_sender){.modes = "ht20-3", .gap_us = 10, .is_unwanted = true});
    float complex *samples = scene.signal.samples;
    memmove(samples + 320, samples + 400, (scene.signal.n_samples - 400) * sizeof *samples);
    wifi_scene_add_noise(&scene, -20);
    const outcome result = receive(&scene, NO_OPTIONS);
    ck_assert_uint_eq(count_unreceivable(&result.status, "greenfield"), 1);
}
END_TEST

/* Any 11 chips a microsecond will do, with a random sign for each symbol. One chip is too narrow a signal. */
START_TEST(dsss_bursts_are_counted)
{
    enum { N_BURSTS = 5, BURST = 20 * 400, PERIOD = 20 * 900, SPREADING = 0x247 };
    const size_t n_chips = _i == 0 ? 11 : 1;
    wifi_scene scene = {.sample_rate_hz = 20e6};
    wifi_scene_extend(&scene, (size_t)N_BURSTS * PERIOD);
    for (size_t i = 0; i < scene.signal.n_samples; i++) {
        const bool is_negative =
            (draw(0, (uint32_t)(i / 20), -1, 1) < 0) ^ (SPREADING >> (i % 20 * n_chips / 20) & 1);
        if (i % PERIOD >= PERIOD - BURST)
            scene.signal.samples[i] =
                (is_negative ? -1 : 1) * (float complex)phasor_of_cycles(0.003 * (double)i);
    }
    wifi_scene_add_noise(&scene, -12);
    const outcome result = receive(&scene, NO_OPTIONS);
    ck_assert_uint_eq(count_unreceivable(&result.status, "dsss"), _i == 0 ? N_BURSTS : 0);
    ck_assert_uint_eq(result.status.n_frames_unreceivable, _i == 0 ? N_BURSTS : 0);
}
END_TEST

START_TEST(options_that_make_no_sense_are_refused)
{
    const struct {
        qcrx_option option;
        const char *words;
    } cases[] = {
        {{"symbol-rate", "1M"}, "single carriers"},
        {{"rolloff", "0.2"}, "single carriers"},
        {{"carriers", "all"}, "bursts"},
        {{"frequency-offset", "auto"}, "bursts"},
        {{"frontend", "gpu"}, "dvbs2"},
        {{"demapper", "liquid"}, "framed"},
        {{"bandwidth", "160"}, "20, 40 or 80"},
        {{"bandwidth", "40M"}, "needs 40 MS/s"},
        {{"sample-rate", "10M"}, "needs 20 MS/s"},
        {{"frequency-offset", "-5M"}, "needs 30 MS/s"},
        {{"sample-rate", "20G"}, "up to"},
        {{"memory", "1M"}, "give at least"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        qcrx_receiver *rx = NULL;
        assert_fails(qcrx_receiver_create(
                         &rx, NULL,
                         OPTIONS({"waveform", "wifi"}, {"sample-rate", "20M"}, CPU_OPTIONS, cases[i].option)),
                     QCRX_ERR_ARGUMENT, cases[i].words);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    add_sweep(tests, a_channel_is_received_at_any_rate_offset_and_level, 2 * COUNT_OF(RATES_HZ));
    tcase_add_loop_test(tests, either_front_end_picks_a_channel_from_between_stronger_ones, 0, 2);
    add_sweep(tests, frames_of_every_width_and_part_come_out_once, 2);
    add_sweep(tests, frames_in_different_parts_are_received_at_once, 8);
    add_sweep(tests, the_weakest_frames_are_found, 3);
    add_sweep(tests, a_frame_on_the_border_of_two_blocks_comes_out_once_and_on_time, 2);
    add_sweep(tests, strong_frames_are_received_during_a_weak_one, 10);
    add_sweep(tests, a_weak_frame_is_received_though_a_strong_one_covers_its_start, 6);
    add_sweep(tests, frames_are_found_beside_a_tone, 5);
    add_sweep(tests, noise_tones_and_overlapping_channels_give_nothing, 4);
    add_sweep(tests, a_frame_wider_than_the_channel_is_counted, 2);
    tcase_add_test(tests, a_wide_frame_of_two_streams_is_counted_once);
    tcase_add_test(tests, greenfield_is_counted);
    tcase_add_loop_test(tests, dsss_bursts_are_counted, 0, 2);
    tcase_add_test(tests, options_that_make_no_sense_are_refused);
}
