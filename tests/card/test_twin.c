/* The GPU front end on the card's twin, which can also be made to fail, and counts what crosses to it.
 * With QCRX_FEW_CASES set, it runs few enough for ThreadSanitizer or an emulator. */
#include <stdlib.h>

#include "base/random.h"
#include "rx/api/handle.h"
#include "rx/framed/options.h"
#include "rx/pipeline/bulk_copy.h"
#include "support/card_checks.h"
#include "support/harness.h"
#include "support/twin_card.h"

static void reset_twin(void)
{
    twin_card = (twin_card_state){0};
}

static void assert_nothing_is_left(void)
{
    ck_assert_uint_eq(twin_card.n_live_allocs, 0);
}

static void assert_receives_all(card_reception setup, const known_signal *signal)
{
    qcrx_receiver *rx = NULL;
    assert_ok(receiver_handle_create(&rx, &setup.receiver, &setup.context));
    twin_card.n_bytes_up = twin_card.n_bytes_down = twin_card.n_commands = 0;
    packet_list received = receive_signal(rx, signal, signal->n_samples);
    assert_same_bytes(&received, &signal->sent);
    qcrx_receiver_destroy(rx);
    packet_list_free(&received);
}

/* The decoder is on the host here, so it gets the LLRs back. No header follows the last frame, so track
 * fetches and searches all of that one. */
START_TEST(samples_go_up_once_and_little_comes_back)
{
    enum { N_FRAMES = 60, FRAME_LLRS = 64800 };
    twin_card.is_integrated = _i;
    twin_card.is_eager = true;
    known_signal signal = make_mixed_signal("8psk-3/4:pilots", N_FRAMES, (channel_options){2, .esn0_db = 10});
    card_reception setup = card_reception_at(2);
    setup.receiver.memory_bytes = 60e6;
    assert_receives_all(setup, &signal);
    const double n_raw_bytes = (double)signal.n_samples * sizeof *signal.samples;
    ck_assert_double_eq_tol((double)twin_card.n_bytes_up / n_raw_bytes, _i ? 0.1 : 1.1, 0.1);
    ck_assert_double_lt((double)twin_card.n_bytes_down - N_FRAMES * FRAME_LLRS, 0.03 * n_raw_bytes);
    signal_free(&signal);
}
END_TEST

static double bytes_down_for_acm(double esn0_db, size_t n_frames, size_t n_failing)
{
    known_signal signal = make_mixed_signal("8psk-3/5:short,32apsk-8/9:short", n_frames,
                                            (channel_options){2, .esn0_db = esn0_db});
    card_reception setup = card_reception_at(2);
    qcrx_receiver *rx = NULL;
    assert_ok(receiver_handle_create(&rx, &setup.receiver, &setup.context));
    twin_card.n_bytes_down = 0;
    packet_list received = receive_signal(rx, &signal, signal.n_samples);
    ck_assert_uint_eq(status_of(rx).n_frames_failed, n_failing);
    qcrx_receiver_destroy(rx);
    packet_list_free(&received);
    signal_free(&signal);
    return (double)twin_card.n_bytes_down;
}

START_TEST(frames_that_are_merely_weak_stay_on_the_card)
{
    enum { N_FRAMES = 60, N_WEAK = N_FRAMES / 2, WEAK_FRAME_SYMBOLS = 3330 };
    twin_card.is_eager = true;
    const double n_more_bytes = bytes_down_for_acm(9, N_FRAMES, N_WEAK) - bytes_down_for_acm(19, N_FRAMES, 0);
    ck_assert_double_lt(n_more_bytes, 0.5 * N_WEAK * WEAK_FRAME_SYMBOLS * sizeof(float complex));
}
END_TEST

START_TEST(a_card_that_fails_at_any_step_ends_the_run_in_good_order)
{
    known_signal signal = make_mixed_signal("qpsk-1/2:short", 60, (channel_options){2, .esn0_db = 8});
    const card_reception setup = card_reception_at(2);
    qcrx_receiver *rx = NULL;
    assert_ok(receiver_handle_create(&rx, &setup.receiver, &setup.context));
    qcrx_receiver_destroy(rx);
    const size_t n_commands_to_start = twin_card.n_commands;
    reset_twin();
    twin_card.is_eager = _i % 2;
    twin_card.failing_command = n_commands_to_start + 1 + 23 * (size_t)_i;
    assert_fails_in_good_order(setup, &signal, "told to fail");
    signal_free(&signal);
}
END_TEST

START_TEST(any_allocation_may_fail)
{
    const card_reception setup = card_reception_at(2);
    qcrx_receiver *rx = NULL;
    for (size_t failing = 1; !rx; failing++) {
        assert_nothing_is_left();
        reset_twin();
        twin_card.failing_alloc = failing;
        const qcrx_status status = receiver_handle_create(&rx, &setup.receiver, &setup.context);
        ck_assert_int_eq(status, failing <= twin_card.n_allocs ? QCRX_ERR_MEMORY : QCRX_OK);
    }
    qcrx_receiver_destroy(rx);
}
END_TEST

START_TEST(a_receiver_may_be_destroyed_in_full_flow)
{
    known_signal signal = make_mixed_signal(NULL, 60, (channel_options){2, .esn0_db = 15});
    card_reception setup = card_reception_at(2);
    setup.receiver.memory_bytes = 60e6;
    qcrx_receiver *rx = NULL;
    assert_ok(receiver_handle_create(&rx, &setup.receiver, &setup.context));
    size_t n_taken = 0;
    (void)qcrx_receiver_push(rx, signal.samples, signal.n_samples, &n_taken, 0);
    qcrx_packet packet = QCRX_PACKET_INIT;
    assert_ok(qcrx_receiver_pull(rx, &packet, PATIENCE_S));
    qcrx_receiver_destroy(rx);
    signal_free(&signal);
}
END_TEST

static void take_packets(receiver *rx, double deadline_s, packet_list *received)
{
    received_packet packet;
    for (pull_outcome outcome;
         receiver_pull(rx, &packet, deadline_s, &outcome) == QCRX_OK && outcome == PULLED_PACKET;)
        packet_list_add(received,
                        &(qcrx_packet){.data = packet.content.bytes, .n_bytes = packet.content.n_bytes});
}

START_TEST(receivers_on_the_card_and_off_it_share_batches)
{
    enum { N_RECEIVERS = 3 };
    card_reception setup = card_reception_at(2);
    setup.context.deadline_s = 0.2;
    receiver_context *context = NULL;
    assert_ok(receiver_context_create(&context, &setup.context));
    known_signal signals[N_RECEIVERS];
    receiver *receivers[N_RECEIVERS];
    packet_list received[N_RECEIVERS] = {0};
    for (size_t i = 0; i < N_RECEIVERS; i++) {
        signals[i] = make_mixed_signal(NULL, 45, (channel_options){2, .esn0_db = 15, .seed = i});
        setup.receiver.signal.frontend = i == 0 ? FRONTEND_FAST : FRONTEND_GPU;
        assert_ok(receiver_create(&receivers[i], context, &setup.receiver));
    }
    size_t done[N_RECEIVERS] = {0};
    for (size_t i = 0, n_finished = 0; n_finished < N_RECEIVERS; i = (i + 1) % N_RECEIVERS) {
        const size_t n_left = signals[i].n_samples - done[i];
        done[i] += receiver_write(receivers[i], signals[i].samples + done[i], MIN(n_left, 10000), 0);
        n_finished += n_left > 0 && done[i] == signals[i].n_samples;
        take_packets(receivers[i], 0, &received[i]);
    }
    for (size_t i = 0; i < N_RECEIVERS; i++) {
        receiver_flush(receivers[i]);
        take_packets(receivers[i], INFINITY, &received[i]);
        assert_same_bytes(&received[i], &signals[i].sent);
        receiver_destroy(receivers[i]);
        packet_list_free(&received[i]);
        signal_free(&signals[i]);
    }
    ck_assert_uint_gt(receiver_context_status(context).n_shared_batches, 0);
    receiver_context_release(context);
}
END_TEST

/* A share is taken by a worker or withdrawn, as chance has it. */
START_TEST(long_copies_are_shared_out_whole)
{
    enum { MOST_BYTES = 3 << 20 };
    static uint8_t from[MOST_BYTES], to[MOST_BYTES];
    card_reception setup = card_reception_at(2);
    setup.context.decoder.n_threads = 12;
    receiver_context *context = NULL;
    open_waveform wave;
    context_member member;
    scoreboard board;
    assert_ok(receiver_context_create(&context, &setup.context));
    assert_ok(waveform_open(&wave, setup.receiver.waveform, &setup.receiver.signal));
    assert_ok(context_join(&member, context, &wave, 1));
    scoreboard_init(&board, false, (logger){0});
    random_fill_bytes(from, sizeof from, (random_sequence){.seed = 1});
    for (size_t first = 1, n_bytes = 5; first + n_bytes < MOST_BYTES; first++, n_bytes += 200003) {
        memset(to, 0, sizeof to);
        bulk_copy(to + first, from + 2 * first, n_bytes - first % 5, &member, &board);
        ck_assert(memcmp(to + first, from + 2 * first, n_bytes - first % 5) == 0);
        ck_assert(to[first - 1] == 0 && to[first + n_bytes - first % 5] == 0);
    }
    scoreboard_release(&board);
    context_leave(&member);
    waveform_close(&wave);
    receiver_context_release(context);
}
END_TEST

START_TEST(what_cannot_use_the_card_is_told_why)
{
    qcrx_receiver *rx = NULL;
    assert_fails(qcrx_receiver_create(&rx, NULL, OPTIONS(FRAMED_OPTIONS, CPU_OPTIONS, {"frontend", "gpu"})),
                 QCRX_ERR_ARGUMENT, "framed waveform has no GPU front end");
    card_reception setup = card_reception_at(2);
    setup.receiver.memory_bytes = 5e6;
    assert_fails(receiver_handle_create(&rx, &setup.receiver, &setup.context), QCRX_ERR_ARGUMENT,
                 "give at least");
}
END_TEST

void add_tests(TCase *tests)
{
    tested_card = (card_under_test){&twin_card_driver, QCRX_BACKEND_CPU, .is_slow = getenv("QCRX_FEW_CASES")};
    tcase_add_checked_fixture(tests, reset_twin, assert_nothing_is_left);
    add_filter_checks(tests);
    add_demap_checks(tests);
    add_subband_checks(tests);
    add_reception_checks(tests);
    tcase_add_loop_test(tests, a_card_that_fails_at_any_step_ends_the_run_in_good_order, 0,
                        tested_card.is_slow ? 2 : 12);
    tcase_add_test(tests, a_receiver_may_be_destroyed_in_full_flow);
    tcase_add_test(tests, what_cannot_use_the_card_is_told_why);
    tcase_add_test(tests, long_copies_are_shared_out_whole);
    if (tested_card.is_slow)
        return;
    tcase_add_loop_test(tests, samples_go_up_once_and_little_comes_back, 0, 2);
    tcase_add_test(tests, frames_that_are_merely_weak_stay_on_the_card);
    tcase_add_test(tests, any_allocation_may_fail);
    tcase_add_test(tests, receivers_on_the_card_and_off_it_share_batches);
}
