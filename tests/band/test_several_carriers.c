/* qcrx/receiver.h with `carriers`. */
#include <liquid/liquid.h>
#include <string.h>

#include "base/arith.h"
#include "support/band_fixture.h"
#include "support/harness.h"

// clang-format off
#define ALL_OPTIONS CAPTURE_OPTIONS, {"backend", "cpu"}, {"carriers", "all"}
// clang-format on

/* In the order that they are numbered. The third starts late, right beside one that is 15 dB stronger. */
static const captured_carrier three[] = {
    {-300e3, 100e3, 26, .n_frames = 6},
    {250e3, 150e3, 12, .n_frames = 3},
    {-205e3, 40e3, 11, 2, .start_s = 0.1},
    NO_MORE_CARRIERS,
};

START_TEST(every_packet_comes_out_however_the_work_is_divided)
{
    capture = capture_band(three, 0.35, 1);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(ALL_OPTIONS, {"threads", "1"})));
    received = receive_capture(rx, &capture, SIZE_MAX);
    const qcrx_receiver_status totals = status_of(rx);
    ck_assert_uint_eq(totals.n_carriers, 3);
    ck_assert_uint_eq(totals.n_frames, 11);
    ck_assert_uint_eq(totals.n_samples, capture.n_samples);
    for (uint32_t i = 0; i < 3; i++) {
        assert_carrier_gave(&received, i, &capture.sent[i]);
        const qcrx_receiver_status one = carrier_status_of(rx, i);
        ck_assert_uint_eq(one.n_packets, capture.sent[i].n_packets);
        ck_assert_double_eq_tol(one.frequency_offset_hz, three[i].offset_hz, 20);
        ck_assert_double_eq_tol(one.symbol_rate_hz / three[i].symbol_rate_hz, 1, 1e-3);
        ck_assert_double_eq_tol(one.esn0_db, three[i].esn0_db, 0.5);
    }
    assert_fails(qcrx_receiver_get_carrier_status(rx, 3, &(qcrx_receiver_status)QCRX_RECEIVER_STATUS_INIT),
                 QCRX_ERR_ARGUMENT, "index is 3");

    qcrx_receiver_destroy(rx);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(ALL_OPTIONS, {"threads", "5"})));
    packet_list again = receive_capture(rx, &capture, 777);
    for (uint32_t i = 0; i < 3; i++) {
        packet_list first = packets_of_carrier(&received, i), second = packets_of_carrier(&again, i);
        assert_same_packets(&second, &first);
        const double start =
            CAPTURE_RATE_HZ * (three[i].start_s + SIGNAL_LEAD_IN_SYMBOLS / three[i].symbol_rate_hz);
        ck_assert_double_eq_tol((double)first.packets->sample, start,
                                CAPTURE_RATE_HZ / three[i].symbol_rate_hz);
        packet_list_free(&first);
        packet_list_free(&second);
    }
    packet_list_free(&again);
}
END_TEST

START_TEST(listed_carriers_are_numbered_as_listed)
{
    capture = capture_band(three, 0.35, 2);
    const qcrx_option options[] = {
        CAPTURE_OPTIONS, CPU_OPTIONS, {"carriers", "260k, 0,-300k"}, {"symbol-rate", "150k"}};
    assert_ok(qcrx_receiver_create(&rx, NULL, options, COUNT_OF(options) - !_i));
    received = receive_capture(rx, &capture, SIZE_MAX);
    assert_carrier_gave(&received, 0, &capture.sent[1]);
    assert_carrier_gave(&received, 1, &(packet_list){0});
    assert_carrier_gave(&received, 2, _i ? &(packet_list){0} : &capture.sent[0]);
    ck_assert(!carrier_status_of(rx, 1).ever_locked);
    char line[QCRX_MESSAGE_BYTES] = "";
    while (!strstr(line, "carrier 1"))
        assert_ok(qcrx_receiver_next_message(rx, line, sizeof line));
}
END_TEST

static void assert_gave_both(void)
{
    ck_assert_uint_eq(status_of(rx).n_carriers, 1);
    const packet_list *first = &capture.sent[0], *second = &capture.sent[1];
    ck_assert_uint_eq(received.n_bytes, first->n_bytes + second->n_bytes);
    ck_assert_mem_eq(received.bytes, first->bytes, first->n_bytes);
    ck_assert_mem_eq(received.bytes + first->n_bytes, second->bytes, second->n_bytes);
}

/* After a pause that its sighting outlasts, and after one that it does not. */
START_TEST(a_carrier_that_comes_back_keeps_its_number)
{
    const double again_s = _i ? 1.2 : 0.2;
    capture = capture_band((captured_carrier[]){{1e5, 1e5, 12, .n_frames = 2},
                                                {1e5, 1e5, 12, .n_frames = 2, .start_s = again_s},
                                                NO_MORE_CARRIERS},
                           again_s + 0.1, 3);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(ALL_OPTIONS)));
    received = receive_capture(rx, &capture, SIZE_MAX);
    ck_assert_uint_eq(carrier_status_of(rx, 0).n_frames, 4);
    assert_gave_both();
}
END_TEST

/* A receiver that held its lock through the pause would be deaf for over 100,000 symbols. */
START_TEST(another_station_on_the_same_channel_is_received_from_its_first_frame)
{
    const double again_s = 0.27 + (_i ? 0.45 : 0.1);
    capture = capture_band((captured_carrier[]){{1e5, 5e4, 12, .n_frames = 3},
                                                {1.03e5, 5e4, 12, .n_frames = 3, .start_s = again_s},
                                                NO_MORE_CARRIERS},
                           again_s + 0.27, 7);
    assert_ok(qcrx_receiver_create(&rx, NULL,
                                   OPTIONS(CAPTURE_OPTIONS, CPU_OPTIONS, {"carriers", _i ? "100k" : "all"})));
    received = receive_capture(rx, &capture, SIZE_MAX);
    assert_gave_both();
}
END_TEST

/* It is so fast that the first one's receiver could find it before the spectrum shows the change. */
START_TEST(a_successor_comes_out_once)
{
    capture = capture_band((captured_carrier[]){{0, 4e5, 12, .n_frames = 28},
                                                {_i ? 10e4 : 14e4, 4e5, 12, .n_frames = 66, .start_s = 0.291},
                                                NO_MORE_CARRIERS},
                           1, 8);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(ALL_OPTIONS)));
    received = receive_capture(rx, &capture, SIZE_MAX);
    ck_assert_uint_eq(received.n_packets, capture.sent[0].n_packets + capture.sent[1].n_packets);
    ck_assert_uint_eq(status_of(rx).n_packets, received.n_packets);
}
END_TEST

START_TEST(an_empty_passband_leaves_its_number_to_the_first_carrier)
{
    capture =
        capture_band((captured_carrier[]){{2e5, 1e5, 12, 3, .start_s = 0.3}, NO_MORE_CARRIERS}, 0.45, 9);
    firfilt_crcf filter = firfilt_crcf_create_kaiser(41, 0.41f, 30, 0);
    firfilt_crcf_execute_block(filter, capture.samples, (unsigned)capture.n_samples, capture.samples);
    firfilt_crcf_destroy(filter);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(ALL_OPTIONS)));
    received = receive_capture(rx, &capture, SIZE_MAX);
    ck_assert_uint_eq(status_of(rx).n_carriers, 1);
    assert_carrier_gave(&received, 0, &capture.sent[0]);
}
END_TEST

START_TEST(a_radios_image_is_no_carrier_and_hides_none)
{
    capture = capture_band((captured_carrier[]){{-2e5, 1e5, 12, .n_frames = 3},
                                                {2e5, 1e5, 35, .n_frames = 3},
                                                {4e5, 5e4, 35, .n_frames = 1},
                                                NO_MORE_CARRIERS},
                           0.15, 4);
    for (size_t i = 0; i < capture.n_samples; i++)
        capture.samples[i] += (0.04f + 0.03f * I) * conjf(capture.samples[i]) + 5;
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(ALL_OPTIONS)));
    received = receive_capture(rx, &capture, SIZE_MAX);
    ck_assert_uint_eq(status_of(rx).n_carriers, 3);
    for (uint32_t i = 0; i < 3; i++)
        assert_carrier_gave(&received, i, &capture.sent[i]);
}
END_TEST

START_TEST(a_gap_costs_one_frame_and_another_signal_may_follow_a_flush)
{
    capture = capture_band((captured_carrier[]){{-1e5, 1e5, 14, .n_frames = 11}, NO_MORE_CARRIERS}, 0.47, 5);
    capture.samples[5] = NAN;
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(ALL_OPTIONS)));
    const size_t n_before = 350001, n_lost = 3000;
    push_and_pull(rx, capture.samples, n_before, SIZE_MAX, &received);
    assert_ok(qcrx_receiver_mark_gap(rx, n_lost));
    push_and_pull(rx, capture.samples + n_before + n_lost, capture.n_samples - n_before - n_lost, SIZE_MAX,
                  &received);
    assert_ok(qcrx_receiver_flush(rx));
    pull_to_the_end(rx, &received);
    const qcrx_receiver_status status = status_of(rx);
    ck_assert_uint_eq(status.n_frames - status.n_frames_failed, 10);
    ck_assert(status.n_gaps == 1 && status.n_samples_dropped == n_lost && status.n_samples_invalid == 1);
    ck_assert_double_eq_tol((double)received.packets[received.n_packets - 1].sample,
                            10.0 * (SIGNAL_LEAD_IN_SYMBOLS + 10 * 4140) - (double)n_lost, 10);

    packet_list_free(&received);
    received = receive_capture(rx, &capture, SIZE_MAX);
    assert_carrier_gave(&received, 0, &capture.sent[0]);
    assert_ok(qcrx_receiver_flush(rx));
    ck_assert_int_eq(qcrx_receiver_pull(rx, &(qcrx_packet)QCRX_PACKET_INIT, PATIENCE_S), QCRX_END);
}
END_TEST

START_TEST(too_little_memory_for_a_carriers_start_is_told)
{
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(ALL_OPTIONS, {"memory", "4M"})));
    char line[QCRX_MESSAGE_BYTES] = "";
    while (!strstr(line, "may lose its first frames; 4.8M would do"))
        assert_ok(qcrx_receiver_next_message(rx, line, sizeof line));
}
END_TEST

START_TEST(it_may_be_destroyed_while_nobody_pulls)
{
    capture = capture_band(three, 0.35, 6);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(ALL_OPTIONS, {"memory", "5M"})));
    qcrx_status status = QCRX_OK;
    for (int i = 0; i < 100 && status == QCRX_OK; i++)
        status = qcrx_receiver_push(rx, capture.samples, capture.n_samples, &(size_t){0}, PATIENCE_S);
    ck_assert_int_eq(status, QCRX_AGAIN);
}
END_TEST

static const struct {
    qcrx_option options[2];
    const char *words;
} refused[] = {
    {{{"carriers", "1k,,2k"}, {"rolloff", "auto"}}, "'' is no offset"},
    {{{"carriers", "every"}, {"rolloff", "auto"}}, "give all, or a list"},
    {{{"carriers", "1k,1000"}, {"rolloff", "auto"}}, "listed twice"},
    {{{"carriers", "600k"}, {"rolloff", "auto"}}, "lies outside"},
    {{{"carriers", "all"}, {"frequency-offset", "auto"}}, "picks one carrier"},
    {{{"carriers", "all"}, {"symbol-rate", "1M"}}, "bare symbols"},
    {{{"frequency-offset", "1k"}, {"symbol-rate", "50"}}, "the most is 16384"},
};

START_TEST(what_cannot_work_is_refused)
{
    assert_fails(qcrx_receiver_create(
                     &rx, NULL, OPTIONS(CAPTURE_OPTIONS, refused[_i].options[0], refused[_i].options[1])),
                 QCRX_ERR_ARGUMENT, refused[_i].words);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, every_packet_comes_out_however_the_work_is_divided);
    tcase_add_loop_test(tests, listed_carriers_are_numbered_as_listed, 0, 2);
    tcase_add_loop_test(tests, a_carrier_that_comes_back_keeps_its_number, 0, 2);
    add_sweep(tests, another_station_on_the_same_channel_is_received_from_its_first_frame, 2);
    add_sweep(tests, a_successor_comes_out_once, 2);
    tcase_add_test(tests, an_empty_passband_leaves_its_number_to_the_first_carrier);
    tcase_add_test(tests, a_radios_image_is_no_carrier_and_hides_none);
    tcase_add_test(tests, a_gap_costs_one_frame_and_another_signal_may_follow_a_flush);
    tcase_add_test(tests, too_little_memory_for_a_carriers_start_is_told);
    tcase_add_test(tests, it_may_be_destroyed_while_nobody_pulls);
    tcase_add_loop_test(tests, what_cannot_work_is_refused, 0, COUNT_OF(refused));
}
