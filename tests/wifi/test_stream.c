/* Wi-Fi as a stream: frames that span blocks, the memory that they borrow, gaps, and the input's ends. */
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/wifi/frame.h"
#include "support/harness.h"
#include "support/wifi_scene.h"

static void finish(qcrx_receiver *rx, packet_list *records)
{
    assert_ok(qcrx_receiver_flush(rx));
    pull_to_the_end(rx, records);
}

/* Writes the least `memory` that the receiver says that it takes. */
static void ask_least_memory(const char *rate, char *text, size_t capacity)
{
    qcrx_receiver *rx = NULL;
    assert_fails(
        qcrx_receiver_create(
            &rx, NULL, OPTIONS({"waveform", "wifi"}, {"sample-rate", rate}, {"memory", "1"}, CPU_OPTIONS)),
        QCRX_ERR_ARGUMENT, "at least ");
    snprintf(text, capacity, "%s", strrchr(qcrx_last_error(), ' ') + 1);
}

/* The longest frames, a crowd of the shortest, and some that fail. A deadline that is never reached shows
 * that a receiver which runs out of anything sends its batch. */
START_TEST(the_output_depends_on_the_input_alone)
{
    wifi_scene scene = {.sample_rate_hz = 25e6};
    wifi_scene_add(
        &scene,
        (wifi_sender){
            .modes = "he20-11:gi0.8,vht20-0", .n_frames = 3, .n_mpdus = 256, .mpdu_bytes = 700, .gap_us = 5});
    wifi_scene_add(
        &scene, (wifi_sender){
                    .modes = "legacy-54", .n_frames = 300, .mpdu_bytes = 44, .gap_us = 5, .start_us = 17000});
    wifi_scene_add(
        &scene,
        (wifi_sender){.modes = "vht20-4", .n_frames = 10, .n_mpdus = 4, .start_us = 28000, .gain_db = -30});
    wifi_scene_add_noise(&scene, -39.5);
    char least[32];
    ask_least_memory("25M", least, sizeof least);
    const struct {
        const char *threads, *memory;
        size_t chunk_samples;
    } ways[] = {{"2", "auto", SIZE_MAX}, {"1", least, 997}, {"5", least, 100003}};

    packet_list records[COUNT_OF(ways)];
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        qcrx_receiver *rx = wifi_scene_receiver(
            &scene, OPTIONS({"threads", ways[i].threads}, {"memory", ways[i].memory}, {"deadline", "10000"}));
        records[i] = receive_signal(rx, &scene.signal, ways[i].chunk_samples);
        qcrx_receiver_destroy(rx);
        assert_same_packets(&records[i], &records[0]);
    }
    ck_assert_uint_le(wifi_scene_count_missing(&scene, &records[0]), 40);
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        packet_list_free(&records[i]);
    signal_free(&scene.signal);
}
END_TEST

START_TEST(no_frame_borrows_more_than_the_limits)
{
    const wifi_width width = (wifi_width)_i;
    waveform_layout limits = {0};
    wifi_frame_limits(width, &limits);
    size_t n_tried = 0;
    for (unsigned mode = 0; mode < WIFI_N_FORMATS * 4; mode++) {
        const wifi_format format = (wifi_format)(mode / 4);
        const bool is_ldpc = mode & 1, is_short = (mode & 2) && format != WIFI_LEGACY && format != WIFI_HE;
        const unsigned n_mcs = wifi_n_mcs(format, width, is_ldpc);
        for (size_t n_bytes = 1000; n_mcs > 0; n_bytes += 100, n_tried++) {
            wifi_ppdu ppdu = {.format = format,
                              .width = width,
                              .mcs = n_mcs - 1,
                              .he_ltf_size = 2,
                              .is_ldpc = is_ldpc,
                              .guard = is_short ? WIFI_SHORT_GUARD : WIFI_GUARD,
                              .is_ampdu = format != WIFI_LEGACY};
            if (!wifi_ppdu_for_payload(&ppdu, n_bytes))
                break;
            if (wifi_count_codewords(&ppdu) > limits.max_codewords ||
                wifi_psdu_bytes(&ppdu) > limits.max_borrowed_bytes)
                ck_abort_msg("%s of %zu bytes is too large", wifi_format_name(format), n_bytes);
        }
    }
    ck_assert_uint_gt(n_tried, 1000);
}
END_TEST

START_TEST(the_last_frame_comes_out_when_silence_follows)
{
    wifi_scene scene = {.sample_rate_hz = 20e6};
    wifi_scene_add(&scene, (wifi_sender){.modes = "vht20-4", .start_us = 800, .gap_us = 900});
    qcrx_receiver *rx = wifi_scene_receiver(&scene, NULL, 0);
    packet_list records = {0};
    push_and_pull(rx, scene.signal.samples, scene.signal.n_samples, SIZE_MAX, &records);
    for (qcrx_packet packet = QCRX_PACKET_INIT; records.n_packets < 2; packet_list_add(&records, &packet))
        assert_ok(qcrx_receiver_pull(rx, &packet, PATIENCE_S));
    ck_assert_uint_eq(wifi_scene_count_missing(&scene, &records), 0);
    packet_list_free(&records);
    qcrx_receiver_destroy(rx);
    signal_free(&scene.signal);
}
END_TEST

/* Five frames of 284 us start every 300 us. The input starts in the first and ends in the last, and has a gap
 * in the third. */
START_TEST(frames_that_are_cut_are_counted_once_each)
{
    wifi_scene scene = {.sample_rate_hz = _i % 2 == 0 ? 20e6 : 30.72e6};
    for (int i = 0; i < 5; i++)
        wifi_scene_add(&scene, (wifi_sender){.modes = "legacy-6", .mpdu_bytes = 194, .start_us = 300 * i});
    wifi_scene_add_noise(&scene, -20);
    const double into_frame_us = 25 + 17 * _i;
    const double edges_us[] = {into_frame_us, 600 + into_frame_us, 610 + into_frame_us, 1200 + into_frame_us};
    size_t edges[COUNT_OF(edges_us)];
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        edges[i] = (size_t)(edges_us[i] * 1e-6 * scene.sample_rate_hz);

    qcrx_receiver *rx = wifi_scene_receiver(&scene, NULL, 0);
    packet_list records = {0};
    push_and_pull(rx, scene.signal.samples + edges[0], edges[1] - edges[0], SIZE_MAX, &records);
    assert_ok(qcrx_receiver_mark_gap(rx, edges[2] - edges[1]));
    push_and_pull(rx, scene.signal.samples + edges[2], edges[3] - edges[2], SIZE_MAX, &records);
    finish(rx, &records);
    const qcrx_receiver_status status = status_of(rx);
    ck_assert_uint_eq(wifi_scene_count_missing(&scene, &records), 3);
    ck_assert_uint_eq(count_unreceivable(&status, "cut_short"), 3);
    ck_assert_uint_eq(status.n_frames_unreceivable, 3);
    packet_list_free(&records);
    qcrx_receiver_destroy(rx);
    signal_free(&scene.signal);
}
END_TEST

START_TEST(a_frame_needs_only_the_end_of_its_short_training_field)
{
    const size_t n_lost = 20 * (size_t)_i;
    wifi_scene scene = {.sample_rate_hz = 20e6};
    wifi_scene_add(&scene, (wifi_sender){.modes = "ht20-7", .offset_hz = -200e3});
    qcrx_receiver *rx = wifi_scene_receiver(&scene, NULL, 0);
    packet_list records = {0};
    push_and_pull(rx, scene.signal.samples + n_lost, scene.signal.n_samples - n_lost, SIZE_MAX, &records);
    finish(rx, &records);
    ck_assert_uint_eq(wifi_scene_count_missing(&scene, &records), 0);
    ck_assert_uint_eq(status_of(rx).n_frames_unreceivable, 0);
    packet_list_free(&records);
    qcrx_receiver_destroy(rx);
    signal_free(&scene.signal);
}
END_TEST

START_TEST(gaps_at_random_cost_only_the_frames_that_they_cut)
{
    const double rates_hz[] = {20e6, 21e6, 30.72e6, 80e6, 100e6};
    const double period_us = 100, frame_us = 56;
    enum { N_FRAMES = 30 };
    wifi_scene scene = {.sample_rate_hz = rates_hz[_i]};
    for (int i = 0; i < N_FRAMES; i++)
        wifi_scene_add(&scene, (wifi_sender){.modes = "legacy-24", .start_us = period_us * i});
    wifi_scene_add_noise(&scene, -25);

    qcrx_receiver *rx = wifi_scene_receiver(&scene, NULL, 0);
    packet_list records = {0};
    size_t n_cuts = 0;
    for (size_t done = 0, run = 0, n_samples; done < scene.signal.n_samples; done += n_samples, run++) {
        const random_words draws = random_block((random_sequence){.seed = (uint64_t)_i}, (uint32_t)run);
        const size_t longest = run % 2 == 0 ? (size_t)(500e-6 * scene.sample_rate_hz) : 20;
        n_samples = MIN(1 + draws.word[0] % longest, scene.signal.n_samples - done);
        push_and_pull(rx, scene.signal.samples + done, n_samples, SIZE_MAX, &records);
        assert_ok(qcrx_receiver_mark_gap(rx, 1));
        n_cuts += run % 2 == 0 &&
                  fmod((double)(done + n_samples) / scene.sample_rate_hz * 1e6 + 1, period_us) < frame_us + 2;
    }
    finish(rx, &records);
    ck_assert_uint_le(wifi_scene_count_missing(&scene, &records), n_cuts);
    packet_list_free(&records);
    qcrx_receiver_destroy(rx);
    signal_free(&scene.signal);
}
END_TEST

START_TEST(a_receiver_is_destroyed_with_frames_in_flight)
{
    wifi_scene scene = {.sample_rate_hz = 20e6};
    wifi_scene_add(&scene, (wifi_sender){.modes = "vht20-7", .n_frames = 20, .n_mpdus = 8});
    qcrx_receiver *rx = wifi_scene_receiver(&scene, NULL, 0);
    size_t n_taken = 0;
    assert_ok(qcrx_receiver_push(rx, scene.signal.samples, scene.signal.n_samples, &n_taken, PATIENCE_S));
    ck_assert_uint_eq(n_taken, scene.signal.n_samples);
    qcrx_receiver_destroy(rx);
    signal_free(&scene.signal);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_output_depends_on_the_input_alone);
    tcase_add_loop_test(tests, no_frame_borrows_more_than_the_limits, 0, WIFI_N_WIDTHS);
    tcase_add_test(tests, the_last_frame_comes_out_when_silence_follows);
    add_sweep(tests, frames_that_are_cut_are_counted_once_each, 10);
    add_sweep(tests, a_frame_needs_only_the_end_of_its_short_training_field, 6);
    add_sweep(tests, gaps_at_random_cost_only_the_frames_that_they_cut, 5);
    tcase_add_test(tests, a_receiver_is_destroyed_with_frames_in_flight);
}
