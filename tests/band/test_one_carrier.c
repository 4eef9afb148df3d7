/* One carrier out of a band: the strongest, or one that is narrow. */
#include "base/arith.h"
#include "support/band_fixture.h"
#include "support/harness.h"

// clang-format off
#define AUTO_OPTIONS CAPTURE_OPTIONS, CPU_OPTIONS, {"frequency-offset", "auto"}
#define FRAMING {"waveform", "framed"}, {"code", "wifi-648-1/2"}, {"crc", "true"}
// clang-format on

static void assert_receives(size_t carrier)
{
    received = receive_capture(rx, &capture, 50000);
    assert_carrier_gave(&received, 0, &capture.sent[carrier]);
    const qcrx_receiver_status status = status_of(rx);
    ck_assert(status.n_carriers == 1 && status.n_samples == capture.n_samples && !status.fault);
    ck_assert_uint_eq(status.n_packets, received.n_packets);
}

START_TEST(auto_takes_the_strongest_on_either_waveform)
{
    const size_t n_frames = _i ? 30 : 3;
    capture = capture_band((captured_carrier[]){{0, 1e5, 12, n_frames, .is_framed = _i},
                                                {-371e3, 8e4, 16, n_frames, .is_framed = _i},
                                                NO_MORE_CARRIERS},
                           0.18, 1);
    assert_ok(_i ? qcrx_receiver_create(&rx, NULL, OPTIONS(AUTO_OPTIONS, FRAMING))
                 : qcrx_receiver_create(&rx, NULL, OPTIONS(AUTO_OPTIONS)));
    assert_receives(1);
    ck_assert_double_eq_tol(status_of(rx).cfo_hz, -371e3, 50);
}
END_TEST

START_TEST(auto_passes_over_a_stronger_carrier_that_is_not_ours)
{
    capture = capture_band((captured_carrier[]){{-15e4, 45e4, 15, 750, .is_framed = true},
                                                {3e5, 1e5, 11, 3, .start_s = 0.5},
                                                NO_MORE_CARRIERS},
                           0.66, 2);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(AUTO_OPTIONS)));
    assert_receives(1);
}
END_TEST

/* It ends further from where it began than its subband is wide. */
START_TEST(a_carrier_is_followed_out_of_its_first_subband)
{
    capture = capture_band(
        (captured_carrier[]){{1e5, 2e4, 8, 9, .modcods = "qpsk-1/2:short:pilots", .drift_hz_per_s = -5e3},
                             NO_MORE_CARRIERS},
        3.8, 3);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(AUTO_OPTIONS)));
    assert_receives(0);
    ck_assert_double_eq_tol(status_of(rx).frequency_offset_hz, 1e5 - 5e3 * 3.55, 200);
}
END_TEST

START_TEST(a_narrow_carrier_is_received_with_its_rate_given_or_not)
{
    const bool is_framed = _i / 2;
    capture = capture_band(
        (captured_carrier[]){{201e3, 7e3, 14, is_framed ? 20 : 2, .is_framed = is_framed}, NO_MORE_CARRIERS},
        1.22, 4);
    const qcrx_option options[] = {CAPTURE_OPTIONS,
                                   CPU_OPTIONS,
                                   {"frequency-offset", "200k"},
                                   {"symbol-rate", _i % 2 ? "7k" : "auto"},
                                   FRAMING};
    assert_ok(qcrx_receiver_create(&rx, NULL, options, COUNT_OF(options) - (is_framed ? 0 : 3)));
    assert_receives(0);
    ck_assert_double_eq_tol(status_of(rx).cfo_hz, 1e3, 10);
}
END_TEST

/* Only just narrow enough for the band to try it, and the plain receiver can have it too. */
START_TEST(a_carrier_that_both_can_receive_goes_to_the_plain_receiver)
{
    capture = capture_band((captured_carrier[]){{0, 9e3, 14, .n_frames = 3}, NO_MORE_CARRIERS}, 1.42, 6);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(CAPTURE_OPTIONS, CPU_OPTIONS)));
    assert_receives(0);
    ck_assert_str_eq(status_of(rx).frontend, "liquid"); /* A subband takes the fast one. */
}
END_TEST

START_TEST(a_blind_rate_may_be_a_few_kbaud)
{
    capture = capture_band((captured_carrier[]){{-77e3, 2400, 10, 4, .is_framed = true}, NO_MORE_CARRIERS},
                           0.75, 6);
    assert_ok(qcrx_receiver_create(
        &rx, NULL, OPTIONS(CAPTURE_OPTIONS, CPU_OPTIONS, {"frequency-offset", "-77k"}, FRAMING)));
    assert_receives(0);
}
END_TEST

START_TEST(noise_gives_one_file_header_and_the_reason)
{
    capture = capture_band((captured_carrier[]){NO_MORE_CARRIERS}, 0.1, 5);
    assert_ok(qcrx_receiver_create(
        &rx, NULL,
        OPTIONS(CAPTURE_OPTIONS, CPU_OPTIONS, {"frequency-offset", _i ? "auto" : "0"}, {"payload", "gse"})));
    received = receive_capture(rx, &capture, SIZE_MAX);
    ck_assert(received.n_packets == 1 && received.packets->is_file_header);
    ck_assert_str_eq(status_of(rx).fault, "no_lock");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, auto_takes_the_strongest_on_either_waveform, 0, 2);
    tcase_add_test(tests, auto_passes_over_a_stronger_carrier_that_is_not_ours);
    tcase_add_test(tests, a_carrier_is_followed_out_of_its_first_subband);
    tcase_add_loop_test(tests, a_narrow_carrier_is_received_with_its_rate_given_or_not, 0, 4);
    tcase_add_test(tests, a_carrier_that_both_can_receive_goes_to_the_plain_receiver);
    tcase_add_test(tests, a_blind_rate_may_be_a_few_kbaud);
    tcase_add_loop_test(tests, noise_gives_one_file_header_and_the_reason, 0, 2);
}
