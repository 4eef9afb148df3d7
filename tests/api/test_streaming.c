/* qcrx/receiver.h: samples in and packets out, however the caller divides its calls and its threads. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/random.h"
#include "rx/api/handle.h"
#include "rx/dvbs2/options.h"
#include "rx/framed/options.h"
#include "support/harness.h"
#include "support/receiver_fixture.h"

/* With so little memory, the long signal cannot lie in the queues whole. */
// clang-format off
#define TIGHT_OPTIONS FRAMED_OPTIONS, CPU_OPTIONS, {"memory", "3M"}
// clang-format on
enum { SHORT_FRAMES = 30, LONG_FRAMES = 800 };

static const double BRIEF_S = 0.02;

START_TEST(packets_do_not_depend_on_the_size_of_the_pushes)
{
    static const size_t chunks[] = {1, 997, 32769};
    input = _i ? make_dvbs2_signal(4, 1) : make_framed_signal(SHORT_FRAMES, 1);
    for (size_t i = 0; i <= COUNT_OF(chunks); i++) {
        qcrx_receiver_destroy(rx);
        assert_ok(_i ? qcrx_receiver_create(&rx, NULL, OPTIONS(RATE_OPTIONS, CPU_OPTIONS))
                     : qcrx_receiver_create(&rx, NULL, OPTIONS(FRAMED_OPTIONS, CPU_OPTIONS)));
        if (i == 0) {
            received = receive_signal(rx, &input, SIZE_MAX);
            assert_same_bytes(&received, &input.sent);
        } else {
            packet_list again = receive_signal(rx, &input, chunks[i - 1]);
            assert_same_packets(&again, &received);
            packet_list_free(&again);
        }
    }
}
END_TEST

/* The queues fill again and again, and no batch leaves for want of time. */
START_TEST(one_thread_that_pushes_and_pulls_in_turn_loses_nothing)
{
    input = make_framed_signal(LONG_FRAMES, 2);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(TIGHT_OPTIONS, {"deadline", "10000"})));
    received = receive_signal(rx, &input, SIZE_MAX);
    assert_same_bytes(&received, &input.sent);
}
END_TEST

/* Pushes and reservations of any size, and any number of pulls between them, none of which waits. */
START_TEST(any_order_of_calls_gives_every_packet)
{
    input = make_framed_signal(LONG_FRAMES, 3);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(TIGHT_OPTIONS)));
    qcrx_packet packet = QCRX_PACKET_INIT;
    for (size_t done = 0, step = 0; done < input.n_samples; step++) {
        const random_words draw = random_block((random_sequence){_i, step, 0}, 0);
        const size_t n_offered = MIN(draw.word[0] % 40000, input.n_samples - done);
        size_t n_taken = 0;
        void *room = NULL;
        if (draw.word[1] % 2) {
            const qcrx_status status =
                qcrx_receiver_push(rx, input.samples + done, n_offered, &n_taken, 1e-3);
            ck_assert_int_eq(status, n_taken == n_offered ? QCRX_OK : QCRX_AGAIN);
        } else if (qcrx_receiver_reserve(rx, &room, &n_taken, 1e-3) == QCRX_OK) {
            n_taken = MIN(n_taken, n_offered);
            memcpy(room, input.samples + done, n_taken * sizeof *input.samples);
            assert_ok(qcrx_receiver_commit(rx, n_taken));
        }
        done += n_taken;
        for (size_t i = draw.word[2] % 8; i > 0 && qcrx_receiver_pull(rx, &packet, 0) == QCRX_OK; i--)
            packet_list_add(&received, &packet);
    }
    assert_ok(qcrx_receiver_flush(rx));
    pull_to_the_end(rx, &received);
    assert_same_bytes(&received, &input.sent);
}
END_TEST

static void *push_and_flush(void *unused)
{
    for (size_t done = 0, n_taken = 0; done < input.n_samples; done += n_taken)
        qcrx_receiver_push(rx, input.samples + done, input.n_samples - done, &n_taken, PATIENCE_S);
    qcrx_receiver_flush(rx);
    return unused;
}

START_TEST(one_thread_may_push_while_another_pulls)
{
    input = make_framed_signal(LONG_FRAMES, 4);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(TIGHT_OPTIONS)));
    pthread_t pusher;
    ck_assert_int_eq(pthread_create(&pusher, NULL, push_and_flush, NULL), 0);
    pull_to_the_end(rx, &received);
    pthread_join(pusher, NULL);
    assert_same_bytes(&received, &input.sent);
}
END_TEST

START_TEST(a_pull_with_nothing_to_give_waits_for_its_timeout)
{
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(TIGHT_OPTIONS)));
    qcrx_packet packet = QCRX_PACKET_INIT;
    ck_assert_int_eq(qcrx_receiver_pull(rx, &packet, 0), QCRX_AGAIN);
    const double began_s = clock_now_s();
    ck_assert_int_eq(qcrx_receiver_pull(rx, &packet, BRIEF_S), QCRX_AGAIN);
    ck_assert_double_ge(clock_now_s() - began_s, 0.99 * BRIEF_S);
    ck_assert(!packet.data && packet.n_bytes == 0);
}
END_TEST

/* Pushes, and pulls nothing, until no further sample can go in. Returns how many did. */
static size_t fill_the_queues(void)
{
    size_t done = 0;
    for (bool is_full = false; !is_full;) {
        const qcrx_receiver_status status = status_of(rx);
        size_t n_taken = 0;
        ck_assert_int_eq(
            qcrx_receiver_push(rx, input.samples + done, input.n_samples - done, &n_taken, BRIEF_S),
            QCRX_AGAIN);
        done += n_taken;
        is_full = n_taken == 0 && status.frame_queue_fill == 1 && status.sample_queue_fill == 1;
    }
    return done;
}

static void *pull_once(void *unused)
{
    qcrx_packet packet = QCRX_PACKET_INIT;
    qcrx_receiver_pull(rx, &packet, 0);
    return unused;
}

START_TEST(a_stalled_consumer_holds_the_samples_back_and_loses_nothing)
{
    input = make_framed_signal(LONG_FRAMES, 5);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(TIGHT_OPTIONS)));
    pthread_t consumer;
    ck_assert_int_eq(pthread_create(&consumer, NULL, pull_once, NULL), 0);
    pthread_join(consumer, NULL);
    size_t done = fill_the_queues(), n_taken = 0;
    ck_assert_uint_eq(status_of(rx).n_samples, done);

    /* As another thread is the one that pulls, push waits for it. */
    const double began_s = clock_now_s();
    ck_assert_int_eq(qcrx_receiver_push(rx, input.samples + done, input.n_samples - done, &n_taken, BRIEF_S),
                     QCRX_AGAIN);
    ck_assert_double_ge(clock_now_s() - began_s, 0.99 * BRIEF_S);
    done += n_taken;

    pull_what_is_ready(rx, &received);
    push_and_pull(rx, input.samples + done, input.n_samples - done, SIZE_MAX, &received);
    assert_ok(qcrx_receiver_flush(rx));
    pull_to_the_end(rx, &received);
    assert_same_bytes(&received, &input.sent);
}
END_TEST

START_TEST(a_receiver_may_be_destroyed_at_any_point)
{
    enum { WHEN_FULL, AFTER_A_PULL, AFTER_A_FLUSH };
    input = make_framed_signal(LONG_FRAMES, 6);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(TIGHT_OPTIONS)));
    fill_the_queues();
    qcrx_packet packet = QCRX_PACKET_INIT;
    if (_i >= AFTER_A_PULL)
        assert_ok(qcrx_receiver_pull(rx, &packet, PATIENCE_S));
    if (_i >= AFTER_A_FLUSH)
        assert_ok(qcrx_receiver_flush(rx));
    ck_assert_uint_lt(status_of(rx).n_packets, LONG_FRAMES);
}
END_TEST

START_TEST(a_flush_ends_once_and_the_receiver_goes_on)
{
    input = _i ? make_dvbs2_signal(3, 7) : make_framed_signal(SHORT_FRAMES, 7);
    assert_ok(_i ? qcrx_receiver_create(&rx, NULL, OPTIONS(RATE_OPTIONS, CPU_OPTIONS))
                 : qcrx_receiver_create(&rx, NULL, OPTIONS(FRAMED_OPTIONS, CPU_OPTIONS)));
    assert_ok(qcrx_receiver_flush(rx));
    pull_to_the_end(rx, &received);
    ck_assert_uint_eq(received.n_packets, 0);
    for (size_t round = 0; round < 3; round++) {
        received = receive_signal(rx, &input, 5000);
        pull_what_is_ready(rx, &received);
        assert_same_bytes(&received, &input.sent);
        ck_assert_uint_eq(received.packets[0].sample / input.n_samples, round);
        packet_list_free(&received);
    }
    ck_assert_uint_eq(status_of(rx).n_gaps, 0);
}
END_TEST

static known_signal make_dvbs2_carrier(double samples_per_symbol, double cfo)
{
    return generate_signal((signal_generator_options){
        .transmitter = &dvbs2_transmitter,
        .payload = {.frame_size = FRAMES_SHORT, .n_frames = 6, .seed = 1},
        .channel = {.samples_per_symbol = samples_per_symbol,
                    .rolloff = 0.2,
                    .delay_symbols = SIGNAL_LEAD_IN_SYMBOLS,
                    .cfo = cfo,
                    .has_noise = true,
                    .esn0_db = 12,
                    .seed = 1},
    });
}

/* Each has another symbol rate or another offset than the last. A gap after the flush takes nothing back. */
START_TEST(another_carrier_may_follow_a_flush)
{
    static const struct {
        double samples_per_symbol, cfo;
    } carriers[] = {{2, 0}, {3.3, 0}, {3.3, 0.2}, {2, -0.1}};
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS({"sample-rate", "2M"}, CPU_OPTIONS)));
    for (size_t i = 0; i < COUNT_OF(carriers); i++) {
        signal_free(&input);
        packet_list_free(&received);
        input = make_dvbs2_carrier(carriers[i].samples_per_symbol, carriers[i].cfo);
        if (i % 2)
            assert_ok(qcrx_receiver_mark_gap(rx, 0));
        received = receive_signal(rx, &input, SIZE_MAX);
        assert_same_bytes(&received, &input.sent);
    }
    ck_assert_uint_eq(status_of(rx).n_sync_losses, 0);
}
END_TEST

/* The first part stops in mid-frame. Two marks in a row are one gap. */
START_TEST(frames_are_found_afresh_after_a_gap)
{
    enum { WHOLE_FRAMES = 10 };
    const size_t n_first = SIGNAL_SAMPLES_PER_SYMBOL *
                           (SIGNAL_LEAD_IN_SYMBOLS + WHOLE_FRAMES * FRAMED_SIGNAL_FRAME_SYMBOLS + 100);
    input = make_framed_signal(SHORT_FRAMES, 8);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(FRAMED_OPTIONS, CPU_OPTIONS)));
    push_and_pull(rx, input.samples, n_first, SIZE_MAX, &received);
    assert_ok(qcrx_receiver_mark_gap(rx, 1000));
    assert_ok(qcrx_receiver_push(rx, NULL, 0, &(size_t){0}, 0));
    assert_ok(qcrx_receiver_mark_gap(rx, 234));
    push_and_pull(rx, input.samples, input.n_samples, 3000, &received);
    assert_ok(qcrx_receiver_flush(rx));
    pull_to_the_end(rx, &received);

    const size_t n_first_bytes = WHOLE_FRAMES * input.sent.packets[0].n_bytes;
    ck_assert_uint_eq(received.n_packets, WHOLE_FRAMES + SHORT_FRAMES);
    ck_assert_mem_eq(received.bytes, input.sent.bytes, n_first_bytes);
    ck_assert_mem_eq(received.bytes + n_first_bytes, input.sent.bytes, input.sent.n_bytes);
    ck_assert_double_eq_tol((double)received.packets[WHOLE_FRAMES].sample,
                            (double)(n_first + received.packets[0].sample), 1.5);
    const qcrx_receiver_status status = status_of(rx);
    ck_assert_uint_eq(status.n_gaps, 1);
    ck_assert_uint_eq(status.n_samples_dropped, 1234);
    ck_assert_uint_eq(status.n_samples, n_first + input.n_samples);
}
END_TEST

START_TEST(a_gap_counts_and_lets_the_last_frames_go_though_no_sample_follows)
{
    input = make_framed_signal(SHORT_FRAMES, 8);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(FRAMED_OPTIONS, CPU_OPTIONS)));
    push_and_pull(rx, input.samples, input.n_samples, SIZE_MAX, &received);
    assert_ok(qcrx_receiver_mark_gap(rx, 1000));
    ck_assert(status_of(rx).n_gaps == 1 && status_of(rx).n_samples_dropped == 1000);
    for (qcrx_packet packet = QCRX_PACKET_INIT; received.n_packets < SHORT_FRAMES;) {
        assert_ok(qcrx_receiver_pull(rx, &packet, PATIENCE_S));
        packet_list_add(&received, &packet);
    }
    assert_same_bytes(&received, &input.sent);
}
END_TEST

/* A caller that pushes, unlike one that reserves, makes no call while it waits for samples. */
START_TEST(the_input_is_idle_while_there_is_room_and_no_push)
{
    input = make_framed_signal(LONG_FRAMES, 8);
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(TIGHT_OPTIONS)));
    size_t n_taken = 0;
    assert_ok(qcrx_receiver_push(rx, input.samples, 1, &n_taken, 0));
    ck_assert_int_eq(qcrx_receiver_pull(rx, &(qcrx_packet)QCRX_PACKET_INIT, 2 * BRIEF_S), QCRX_AGAIN);
    ck_assert_double_gt(status_of(rx).idle_s, BRIEF_S);

    /* The time starts afresh when a pull makes room in queues that were full. */
    for (size_t done = 1; status_of(rx).idle_s > 0; done += n_taken)
        ck_assert_int_eq(qcrx_receiver_push(rx, input.samples + done, input.n_samples - done, &n_taken, 0),
                         QCRX_AGAIN);
    for (qcrx_packet packet = QCRX_PACKET_INIT; status_of(rx).idle_s == 0;)
        qcrx_receiver_pull(rx, &packet, BRIEF_S);
}
END_TEST

static void create_doomed_receiver(void)
{
    const framed_options framed = {.code.name = "wifi-648-1/2", .crc = true};
    const receiver_options options = {
        .waveform = &framed_waveform,
        .signal = {.sample_rate_hz = 2e6, .symbol_rate_hz = 1e6, .own = &framed},
        .format = SAMPLE_CF32,
        .memory_bytes = 3000000};
    context_options context = {.decoder = QCRX_DECODER_OPTIONS_INIT, .overrides.fail_at_batch = 3};
    context.decoder.backend = QCRX_BACKEND_CPU;
    assert_ok(receiver_handle_create(&rx, &options, &context));
}

START_TEST(a_lost_device_gives_what_was_decoded_and_then_its_cause)
{
    input = make_framed_signal(LONG_FRAMES, 9);
    create_doomed_receiver();
    qcrx_packet packet = QCRX_PACKET_INIT;
    qcrx_status status = QCRX_AGAIN;
    for (size_t done = 0, n_taken = 0; status == QCRX_AGAIN; done += n_taken) {
        qcrx_receiver_push(rx, input.samples + done, input.n_samples - done, &n_taken, PATIENCE_S);
        while ((status = qcrx_receiver_pull(rx, &packet, 0)) == QCRX_OK)
            packet_list_add(&received, &packet);
    }
    ck_assert_int_eq(status, QCRX_ERR_DEVICE);
    ck_assert_uint_ge(received.n_packets, 2);
    ck_assert_uint_lt(received.n_packets, LONG_FRAMES);
    ck_assert_int_eq(qcrx_receiver_push(rx, input.samples, 1, &(size_t){0}, PATIENCE_S), QCRX_ERR_DEVICE);
    ck_assert_int_eq(qcrx_receiver_pull(rx, &packet, PATIENCE_S), QCRX_ERR_DEVICE);
}
END_TEST

static void *push_until_failure(void *result)
{
    qcrx_status *status = result;
    for (size_t done = 0, n_taken = 0; *status == QCRX_AGAIN; done += n_taken)
        *status = qcrx_receiver_push(rx, input.samples + done, input.n_samples - done, &n_taken,
                                     QCRX_MAX_TIMEOUT_S);
    return NULL;
}

/* This thread is the one that pulls, and it pulls no more. */
START_TEST(a_failure_frees_a_push_that_waits)
{
    input = make_framed_signal(LONG_FRAMES, 10);
    create_doomed_receiver();
    pull_what_is_ready(rx, &received);
    pthread_t pusher;
    qcrx_status status = QCRX_AGAIN;
    ck_assert_int_eq(pthread_create(&pusher, NULL, push_until_failure, &status), 0);
    pthread_join(pusher, NULL);
    ck_assert_int_eq(status, QCRX_ERR_DEVICE);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, packets_do_not_depend_on_the_size_of_the_pushes, 0, 2);
    tcase_add_test(tests, one_thread_that_pushes_and_pulls_in_turn_loses_nothing);
    add_sweep(tests, any_order_of_calls_gives_every_packet, 3);
    tcase_add_test(tests, one_thread_may_push_while_another_pulls);
    tcase_add_test(tests, a_pull_with_nothing_to_give_waits_for_its_timeout);
    tcase_add_test(tests, a_stalled_consumer_holds_the_samples_back_and_loses_nothing);
    tcase_add_loop_test(tests, a_receiver_may_be_destroyed_at_any_point, 0, 3);
    tcase_add_loop_test(tests, a_flush_ends_once_and_the_receiver_goes_on, 0, 2);
    tcase_add_test(tests, another_carrier_may_follow_a_flush);
    tcase_add_test(tests, frames_are_found_afresh_after_a_gap);
    tcase_add_test(tests, a_gap_counts_and_lets_the_last_frames_go_though_no_sample_follows);
    tcase_add_test(tests, the_input_is_idle_while_there_is_room_and_no_push);
    tcase_add_test(tests, a_lost_device_gives_what_was_decoded_and_then_its_cause);
    tcase_add_test(tests, a_failure_frees_a_push_that_waits);
}
