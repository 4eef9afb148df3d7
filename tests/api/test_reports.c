/* qcrx/receiver.h: what its packets, its status and its messages say. */
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "rx/api/mailbox.h"
#include "rx/dvbs2/options.h"
#include "support/harness.h"
#include "support/receiver_fixture.h"

enum { TS_PACKET_BYTES = 188, SHORT_QPSK_FRAME_SYMBOLS = 90 + 16200 / 2, PCAP_HEADER_BYTES = 24 };

static void receive_dvbs2(const char *payload)
{
    qcrx_receiver_destroy(rx);
    packet_list_free(&received);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(RATE_OPTIONS, CPU_OPTIONS, {"payload", payload})));
    received = receive_signal(rx, &input, SIZE_MAX);
}

/* In both cases a frame gives one packet. */
START_TEST(a_packet_says_at_which_sample_its_frame_began)
{
    enum { N_FRAMES = 6 };
    input = _i ? make_dvbs2_signal(N_FRAMES, 1) : make_framed_signal(N_FRAMES, 1);
    if (_i) {
        receive_dvbs2("bbframe");
    } else {
        assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(FRAMED_OPTIONS, CPU_OPTIONS)));
        received = receive_signal(rx, &input, SIZE_MAX);
    }
    const size_t frame_symbols = _i ? SHORT_QPSK_FRAME_SYMBOLS : FRAMED_SIGNAL_FRAME_SYMBOLS;
    ck_assert_uint_eq(received.n_packets, N_FRAMES);
    for (size_t i = 0; i < N_FRAMES; i++) {
        const qcrx_packet *packet = &received.packets[i];
        ck_assert_uint_eq(packet->sample,
                          SIGNAL_SAMPLES_PER_SYMBOL * (SIGNAL_LEAD_IN_SYMBOLS + i * frame_symbols));
        ck_assert_int_eq(packet->stream, QCRX_NO_STREAM);
        ck_assert(packet->carrier == 0 && !packet->flagged && !packet->is_file_header);
    }
}
END_TEST

START_TEST(a_packet_names_its_stream)
{
    const uint8_t isi = _i ? 255 : 0;
    input = make_signal(&dvbs2_transmitter, &(dvbs2_options){.has_isi = true, .isi = isi},
                        (transmitter_options){.frame_size = FRAMES_SHORT, .n_frames = 3, .seed = 2});
    receive_dvbs2("ts");
    assert_same_bytes(&received, &input.sent);
    for (size_t i = 0; i < received.n_packets; i++)
        ck_assert_int_eq(received.packets[i].stream, isi);
    const qcrx_receiver_status status = status_of(rx);
    for (size_t id = 0; id < COUNT_OF(status.stream_seen); id++)
        ck_assert(status.stream_seen[id] == (id == isi));
}
END_TEST

static qcrx_status read_received(void *n_read_before, uint8_t *bytes, size_t n_bytes, size_t *n_read)
{
    size_t *done = n_read_before;
    *n_read = MIN(n_bytes, received.n_bytes - *done);
    memcpy(bytes, received.bytes + *done, *n_read);
    *done += *n_read;
    return QCRX_OK;
}

/* The BBFRAMEs are sent again with a byte of their second packet changed, which only its CRC-8 can show. */
START_TEST(a_damaged_packet_is_flagged)
{
    input = make_dvbs2_signal(3, 3);
    receive_dvbs2("bbframe");
    received.bytes[3 * TS_PACKET_BYTES / 2] ^= 1;
    signal_free(&input);
    input = make_signal(
        &dvbs2_transmitter, &(dvbs2_options){.payload = DVBS2_PAYLOAD_BBFRAME},
        (transmitter_options){.frame_size = FRAMES_SHORT, .input = {read_received, &(size_t){0}}});
    receive_dvbs2("ts");
    ck_assert_uint_gt(received.n_packets, 10);
    for (size_t i = 0; i < received.n_packets; i++)
        ck_assert(received.packets[i].flagged == (i == 1));
    ck_assert_uint_eq(status_of(rx).n_packets_flagged, 1);
}
END_TEST

START_TEST(the_wrong_payload_gives_a_file_header_and_advice)
{
    input = make_dvbs2_signal(3, 4);
    receive_dvbs2("gse");
    ck_assert_uint_eq(received.n_packets, 1);
    ck_assert(received.packets[0].is_file_header && received.n_bytes == PCAP_HEADER_BYTES);
    const qcrx_receiver_status status = status_of(rx);
    ck_assert(status.n_packets == 0 && status.n_frames_skipped == 3);

    char line[QCRX_MESSAGE_BYTES];
    assert_ok(qcrx_receiver_next_message(rx, line, sizeof line));
    ck_assert_msg(strstr(line, "try `payload = ts`"), "%s", line);
    ck_assert_int_eq(qcrx_receiver_next_message(rx, line, sizeof line), QCRX_AGAIN);
}
END_TEST

START_TEST(the_status_describes_the_signal)
{
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(RATE_OPTIONS, CPU_OPTIONS)));
    qcrx_receiver_status status = status_of(rx);
    ck_assert(status.backend == QCRX_BACKEND_CPU && *status.device_name && !*status.mode && !status.frontend);
    ck_assert(!status.locked && !status.ever_locked && status.n_samples == 0 && status.seconds == 0);
    ck_assert(isnan(status.esn0_db) && isnan(status.cfo_hz) && isnan(status.iterations_mean));
    ck_assert(!status.channel_measured && status.n_tones == 0 && isnan(status.drift_hz_per_s));
    ck_assert(isnan(status.isi_db) && isnan(status.phase_noise_deg) && isnan(status.response_gain_db[0]));

    input = make_dvbs2_signal(5, 5);
    input.samples[3] = NAN;
    received = receive_signal(rx, &input, SIZE_MAX);
    status = status_of(rx);
    ck_assert_str_eq(status.mode, "QPSK 1/2 short");
    ck_assert_str_eq(status.frontend, "liquid");
    ck_assert(status.ever_locked && !status.locked && !status.inverted);
    ck_assert(status.n_samples == input.n_samples && status.n_samples_invalid == 1);
    ck_assert(status.n_frames == 5 && status.n_frames_failed == 0 && status.n_message_bits == 5 * 7200);
    ck_assert(status.n_packets == input.sent.n_packets && status.n_packet_bytes == input.sent.n_bytes);
    ck_assert_double_eq_tol(status.esn0_db, 12, 0.5);
    ck_assert_double_eq_tol(status.esn0_latest_db, 12, 0.5);
    ck_assert_double_eq_tol(status.cfo_hz, 2000, 50);
    ck_assert_double_eq_tol(status.symbol_rate_hz, 1e6, 100);
    ck_assert(status.channel_measured && status.n_tones == 0 && isnan(status.tone_level_db[0]));
    ck_assert(status.isi_db < -25 && isnan(status.compression_db));
    for (size_t i = 0; i < QCRX_RESPONSE_POINTS; i++)
        ck_assert_float_eq_tol(status.response_gain_db[i], 0, 0.5);
}
END_TEST

START_TEST(a_status_from_before_the_channel_is_filled_only_to_its_end)
{
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(RATE_OPTIONS, CPU_OPTIONS)));
    qcrx_receiver_status status = {.struct_bytes = offsetof(qcrx_receiver_status, drift_hz_per_s),
                                   .n_tones = 9};
    assert_ok(qcrx_receiver_get_status(rx, &status));
    ck_assert(isnan(status.link_margin_db) && status.drift_hz_per_s == 0 && status.n_tones == 9);
}
END_TEST

START_TEST(unread_messages_are_counted_in_their_place)
{
    static mailbox box;
    mailbox_init(&box);
    const logger log = mailbox_logger(&box);
    for (int i = 0; i < MAILBOX_LINES + 2; i++)
        log_line(&log, "%d", i);
    char line[QCRX_MESSAGE_BYTES];
    for (int i = 0; i < MAILBOX_LINES; i++) {
        ck_assert(mailbox_take(&box, line, sizeof line));
        ck_assert_int_eq(strtol(line, NULL, 10), i);
        if (i == 0)
            log_line(&log, "would be out of order");
    }
    ck_assert(mailbox_take(&box, line, sizeof line));
    ck_assert_str_eq(line, "3 later messages were dropped unread");
    log_line(&log, "cut short");
    ck_assert(mailbox_take(&box, line, 4));
    ck_assert_str_eq(line, "cut");
    ck_assert(!mailbox_take(&box, line, sizeof line));
    mailbox_release(&box);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, a_packet_says_at_which_sample_its_frame_began, 0, 2);
    tcase_add_loop_test(tests, a_packet_names_its_stream, 0, 2);
    tcase_add_test(tests, a_damaged_packet_is_flagged);
    tcase_add_test(tests, the_wrong_payload_gives_a_file_header_and_advice);
    tcase_add_test(tests, the_status_describes_the_signal);
    tcase_add_test(tests, a_status_from_before_the_channel_is_filled_only_to_its_end);
    tcase_add_test(tests, unread_messages_are_counted_in_their_place);
}
