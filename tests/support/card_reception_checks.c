#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "rx/api/handle.h"
#include "rx/dvbs2/options.h"
#include "support/band_capture.h"
#include "support/card_checks.h"
#include "support/harness.h"

card_under_test tested_card;

static const char MIXED_MODES[] =
    "qpsk-1/2:short,8psk-3/4:pilots,dummy,16apsk-2/3:short:pilots,qpsk-1/4:short,"
    "32apsk-3/4:short:pilots,dummy,dummy,8psk-3/5:short";

card_reception card_reception_at(double samples_per_symbol)
{
    card_reception setup = {
        .receiver = {.waveform = &dvbs2_waveform,
                     .signal = {.sample_rate_hz = samples_per_symbol * SIGNAL_SYMBOL_RATE_HZ,
                                .frontend = FRONTEND_GPU},
                     .format = SAMPLE_CF32,
                     .memory_bytes = 20e6},
        .context = {.decoder = QCRX_DECODER_OPTIONS_INIT,
                    .deadline_s = 5e-3,
                    .card_driver = tested_card.driver},
    };
    setup.context.decoder.backend = tested_card.backend;
    setup.context.decoder.n_threads = 2;
    setup.context.overrides.kernel = LDPC_KERNEL_BUILT_IN;
    return setup;
}

known_signal make_mixed_signal(const char *modcods, size_t n_frames, channel_options path)
{
    path.rolloff = 0.2;
    path.delay_symbols = SIGNAL_LEAD_IN_SYMBOLS;
    path.has_noise = true;
    path.gain_db = -12;
    return generate_signal((signal_generator_options){
        .transmitter = &dvbs2_transmitter,
        .payload = {.modcods = modcods ? modcods : MIXED_MODES, .n_frames = n_frames, .seed = path.seed},
        .channel = path});
}

typedef struct {
    packet_list packets;
    qcrx_receiver_status status;
} outcome;

/* With a gap marked at `gap`, unless that is 0. */
static outcome receive(card_reception setup, const known_signal *signal, size_t chunk_samples, size_t gap)
{
    qcrx_receiver *rx = NULL;
    assert_ok(receiver_handle_create(&rx, &setup.receiver, &setup.context));
    outcome found = {0};
    push_and_pull(rx, signal->samples, gap, chunk_samples, &found.packets);
    if (gap)
        assert_ok(qcrx_receiver_mark_gap(rx, 0));
    push_and_pull(rx, signal->samples + gap, signal->n_samples - gap, chunk_samples, &found.packets);
    assert_ok(qcrx_receiver_flush(rx));
    pull_to_the_end(rx, &found.packets);
    found.status = status_of(rx);
    ck_assert_str_eq(found.status.frontend, setup.receiver.signal.frontend == FRONTEND_GPU ? "gpu" : "fast");
    qcrx_receiver_destroy(rx);
    return found;
}

/* Returns what the card gave. */
static outcome assert_like_fast(card_reception setup, const known_signal *signal, size_t gap)
{
    const outcome found = receive(setup, signal, 50000, gap);
    setup.receiver.signal.frontend = FRONTEND_FAST;
    outcome expected = receive(setup, signal, 50000, gap);
    assert_same_packets(&found.packets, &expected.packets);
    const qcrx_receiver_status *a = &found.status, *b = &expected.status;
    ck_assert_uint_eq(a->n_frames, b->n_frames);
    ck_assert_uint_eq(a->n_frames_failed, b->n_frames_failed);
    ck_assert_uint_eq(a->n_sync_losses, b->n_sync_losses);
    ck_assert_uint_eq(a->n_samples_invalid, b->n_samples_invalid);
    ck_assert_double_eq_tol(a->esn0_db, b->esn0_db, 0.02);
    ck_assert_double_eq_tol(a->cfo_hz, b->cfo_hz, 0.5);
    ck_assert_str_eq(a->mode, b->mode);
    ck_assert_str_eq(a->reason, b->reason);
    packet_list_free(&expected.packets);
    return found;
}

static const struct {
    double samples_per_symbol;
    bool is_blind, inverted;
} carriers[] = {
    {2, false, false}, {1, false, true}, {1.25, true, false}, {2.6, true, true}, {9.1, true, false}};

START_TEST(every_packet_of_a_mixed_carrier_arrives)
{
    const double samples_per_symbol = carriers[_i].samples_per_symbol;
    const bool is_bare = samples_per_symbol == 1;
    known_signal signal = make_mixed_signal(NULL, 27,
                                            (channel_options){samples_per_symbol, .sco_ppm = is_bare ? 0 : 35,
                                                              .cfo = 0.013, .esn0_db = 15, .seed = _i});
    for (size_t i = 0; carriers[_i].inverted && i < signal.n_samples; i++)
        signal.samples[i] = conjf(signal.samples[i]);
    card_reception setup = card_reception_at(samples_per_symbol);
    setup.receiver.signal.symbol_rate_hz = carriers[_i].is_blind ? 0 : SIGNAL_SYMBOL_RATE_HZ;
    outcome found = assert_like_fast(setup, &signal, 0);
    assert_same_bytes(&found.packets, &signal.sent);
    ck_assert(found.status.inverted == carriers[_i].inverted);
    packet_list_free(&found.packets);
    signal_free(&signal);
}
END_TEST

START_TEST(dvbs2x_frames_arrive_and_reserved_ones_are_counted)
{
    known_signal signal =
        make_mixed_signal("128apsk-3/4:pilots,reserved-255,8psk-7/15,256apsk-2/3-l:pilots,32apsk-3/"
                          "4:short,128apsk-7/9,32apsk-2/3",
                          7, (channel_options){2, .sco_ppm = 20, .cfo = 0.02, .esn0_db = 23, .seed = 1});
    outcome found = assert_like_fast(card_reception_at(2), &signal, 0);
    assert_same_bytes(&found.packets, &signal.sent);
    ck_assert_uint_eq(found.status.n_frames_reserved, 1);
    ck_assert_uint_eq(found.status.n_sync_losses, 0);
    packet_list_free(&found.packets);
    signal_free(&signal);
}
END_TEST

static const struct {
    const char *modcods;
    double esn0_db;
} vlsnr_carriers[] = {
    {"bpsk-s-1/5,dummy,bpsk-s-1/5", -8.5},
    {"8psk-3/5:short,qpsk-1/2:short,bpsk-1/3,8psk-3/5:short,8psk-3/5:short,bpsk-1/5:short,vlsnr-dummy", 8},
};

/* These frames are demapped on the host, and share batches with those that the card demaps. */
START_TEST(vlsnr_frames_arrive_alone_and_among_others)
{
    known_signal signal = make_mixed_signal(
        vlsnr_carriers[_i].modcods, _i ? 13 : 4,
        (channel_options){2, .sco_ppm = 20, .cfo = 0.05, .esn0_db = vlsnr_carriers[_i].esn0_db, .seed = 1});
    card_reception setup = card_reception_at(2);
    setup.receiver.signal.symbol_rate_hz = SIGNAL_SYMBOL_RATE_HZ;
    outcome found = assert_like_fast(setup, &signal, 0);
    assert_same_bytes(&found.packets, &signal.sent);
    ck_assert_uint_eq(found.status.n_sync_losses, 0);
    packet_list_free(&found.packets);
    signal_free(&signal);
}
END_TEST

/* The track stage fetches whole pages, to time them and read their headers without the tones. */
START_TEST(tones_on_the_edges_cost_no_packet)
{
    channel_options path = {2, .cfo = 0.02, .esn0_db = 6, .seed = 1};
    assert_ok(channel_steps_parse(&path.steps, "cw:0:0.47+cw:0:-0.5301"));
    known_signal signal = make_mixed_signal("qpsk-1/2:short", 12, path);
    outcome found = assert_like_fast(card_reception_at(2), &signal, 0);
    assert_same_bytes(&found.packets, &signal.sent);
    packet_list_free(&found.packets);
    signal_free(&signal);
}
END_TEST

/* The mixer moves many times within each frame, and the search over drift runs on the host. */
START_TEST(a_slow_carrier_is_followed_through_doppler)
{
    const double symbol_rate_hz = 33e3, drift_cycles_per_sample = -790 / pow(2 * symbol_rate_hz, 2);
    known_signal signal = make_mixed_signal("qpsk-1/2", 4, (channel_options){2, .esn0_db = 2.5, .seed = 1});
    for (size_t i = 0; i < signal.n_samples; i++)
        signal.samples[i] *= (float complex)cexp(I * M_PI * drift_cycles_per_sample * (double)i * (double)i);
    card_reception setup = card_reception_at(2);
    setup.receiver.signal.sample_rate_hz = 2 * symbol_rate_hz;
    outcome found = assert_like_fast(setup, &signal, 0);
    assert_same_bytes(&found.packets, &signal.sent);
    packet_list_free(&found.packets);
    signal_free(&signal);
}
END_TEST

typedef enum {
    GAP,
    LOST_SAMPLES,
    NOT_FINITE,
    DC_STEP,
    FREQUENCY_STEP,
    LONG_SILENCE,
    N_SAMPLE_FAULTS
} sample_fault;

START_TEST(faults_cost_what_they_cost_on_the_host)
{
    known_signal signal =
        make_mixed_signal(NULL, 90, (channel_options){2, .cfo = -0.02, .esn0_db = 16, .seed = _i});
    const size_t start = signal.n_samples / 3, n_after = signal.n_samples - start;
    float complex *rest = signal.samples + start;
    if (_i == GAP || _i == LOST_SAMPLES)
        memmove(rest, rest + 1001, (n_after - 1001) * sizeof *rest);
    for (size_t i = 0; i < n_after; i++) {
        rest[i] = _i == NOT_FINITE && i < 3000 ? NAN : _i == LONG_SILENCE && i < n_after / 2 ? 0 : rest[i];
        rest[i] += _i == DC_STEP ? 0.1f : 0;
        rest[i] *= _i == FREQUENCY_STEP ? cexpf(2 * (float)M_PI * I * (float)(i % 100) / 100) : 1;
    }
    outcome found = assert_like_fast(card_reception_at(2), &signal, _i == GAP ? start : 0);
    ck_assert_uint_gt(found.packets.n_packets, signal.sent.n_packets / 2);
    ck_assert_uint_eq(found.status.n_samples_invalid, _i == NOT_FINITE ? 3000 : 0);
    packet_list_free(&found.packets);
    signal_free(&signal);
}
END_TEST

/* The 32APSK frames are hopeless, and phase noise leaves some of the rest to the host's further attempts. */
START_TEST(failed_frames_go_on_to_the_host)
{
    known_signal signal =
        make_mixed_signal("8psk-3/5:short,32apsk-9/10:pilots,8psk-3/5:short", 90,
                          (channel_options){2, .phase_noise_deg = 0.35, .esn0_db = 7, .seed = 1});
    outcome found = assert_like_fast(card_reception_at(2), &signal, 0);
    ck_assert_uint_eq(found.status.n_frames, 90);
    ck_assert_uint_ge(found.status.n_frames_failed, 30);
    ck_assert_uint_gt(found.status.n_frames_retried, found.status.n_frames_failed - 30);
    packet_list_free(&found.packets);
    signal_free(&signal);
}
END_TEST

/* To the card they look as hopeless as weak frames do. */
START_TEST(frames_that_an_echo_makes_hopeless_are_all_fetched)
{
    channel_options path = {2, .esn0_db = 17};
    assert_ok(channel_steps_parse(&path.steps, "echo:-9:1.5"));
    known_signal signal = make_mixed_signal("32apsk-3/4:pilots", 5, path);
    outcome found = receive(card_reception_at(2), &signal, signal.n_samples, 0);
    assert_same_bytes(&found.packets, &signal.sent);
    packet_list_free(&found.packets);
    signal_free(&signal);
}
END_TEST

START_TEST(a_bands_carriers_share_the_card)
{
    band_capture capture = capture_band((captured_carrier[]){{-3e5, 2e5, 12, .n_frames = 5},
                                                             {1e5, 3e5, 14, .n_frames = 6, .start_s = 0.02},
                                                             NO_MORE_CARRIERS},
                                        0.12, 1);
    card_reception setup = card_reception_at(2);
    setup.receiver.signal = (waveform_options){.sample_rate_hz = CAPTURE_RATE_HZ, .frontend = FRONTEND_GPU};
    setup.receiver.carriers.choice = CARRIERS_ALL;
    qcrx_receiver *rx = NULL;
    assert_ok(receiver_handle_create(&rx, &setup.receiver, &setup.context));
    packet_list received = receive_capture(rx, &capture, SIZE_MAX);
    for (uint32_t i = 0; i < 2; i++) {
        assert_carrier_gave(&received, i, &capture.sent[i]);
        ck_assert_str_eq(carrier_status_of(rx, i).frontend, "gpu");
    }
    qcrx_receiver_destroy(rx);
    packet_list_free(&received);
    band_capture_free(&capture);
}
END_TEST

/* At the threshold, where the least change in an LLR would show in the count of iterations. */
START_TEST(the_output_depends_on_the_input_alone)
{
    known_signal signal = make_mixed_signal("qpsk-1/2:short,8psk-3/5:short,dummy", 60,
                                            (channel_options){2, .cfo = 0.03, .esn0_db = 5.7});
    card_reception setup = card_reception_at(2);
    outcome expected = receive(setup, &signal, signal.n_samples, 0);
    for (size_t variant = 0; variant < 2; variant++) {
        setup.receiver.memory_bytes = variant ? 9e6 : 60e6;
        setup.context.deadline_s = variant ? 10 : 0;
        outcome found = receive(setup, &signal, variant ? 100000 : 999, 0);
        assert_same_packets(&found.packets, &expected.packets);
        ck_assert_double_eq(found.status.iterations_mean, expected.status.iterations_mean);
        ck_assert_double_eq(found.status.esn0_db, expected.status.esn0_db);
        packet_list_free(&found.packets);
    }
    packet_list_free(&expected.packets);
    signal_free(&signal);
}
END_TEST

/* The card gets the tables for each code while frames of the one before are still in flight. */
START_TEST(each_scrambling_code_is_found_and_reaches_the_card)
{
    static const uint32_t codes[] = {262140, 10949, 0};
    known_signal whole = {0};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        known_signal part = make_signal(
            &dvbs2_transmitter, &(dvbs2_options){.gold_code = codes[i]},
            (transmitter_options){
                .modcods = "qpsk-1/2:short,dummy,8psk-3/5:short:pilots", .n_frames = 6, .seed = 1});
        float complex *grown = realloc(whole.samples, (whole.n_samples + part.n_samples) * sizeof *grown);
        ck_assert_ptr_nonnull(grown);
        memcpy(grown + whole.n_samples, part.samples, part.n_samples * sizeof *grown);
        whole.samples = grown;
        whole.n_samples += part.n_samples;
        signal_free(&part);
    }
    card_reception setup = card_reception_at(2);
    setup.receiver.signal.own = &(dvbs2_options){.gold_rule = GOLD_AWAITED};
    setup.receiver.memory_bytes = 60e6;
    outcome found = assert_like_fast(setup, &whole, 0);
    ck_assert_uint_eq(found.status.n_frames, 4 * COUNT_OF(codes));
    ck_assert_uint_eq(found.status.n_frames_failed, 0);
    packet_list_free(&found.packets);
    signal_free(&whole);
}
END_TEST

START_TEST(a_lost_decoder_ends_the_run_and_every_frame_is_counted)
{
    known_signal signal = make_mixed_signal("qpsk-1/2:short", 60, (channel_options){2, .esn0_db = 8});
    card_reception setup = card_reception_at(2);
    setup.context.decoder.max_batch_frames = 4;
    setup.context.overrides.fail_at_batch = 3;
    assert_fails_in_good_order(setup, &signal, "device was lost");
    signal_free(&signal);
}
END_TEST

void assert_fails_in_good_order(card_reception setup, const known_signal *signal, const char *words)
{
    qcrx_receiver *rx = NULL;
    assert_ok(receiver_handle_create(&rx, &setup.receiver, &setup.context));
    packet_list received = {0};
    qcrx_packet packet = QCRX_PACKET_INIT;
    qcrx_status status = QCRX_AGAIN;
    for (size_t done = 0, n_taken = 0; status == QCRX_AGAIN; done += n_taken) {
        (void)qcrx_receiver_push(rx, signal->samples + done, signal->n_samples - done, &n_taken, 0);
        if (done + n_taken == signal->n_samples)
            (void)qcrx_receiver_flush(rx);
        while ((status = qcrx_receiver_pull(rx, &packet, 1e-3)) == QCRX_OK)
            packet_list_add(&received, &packet);
    }
    assert_fails(status, QCRX_ERR_DEVICE, words);
    ck_assert_uint_lt(received.n_bytes, signal->sent.n_bytes);
    ck_assert(received.n_bytes == 0 || memcmp(received.bytes, signal->sent.bytes, received.n_bytes) == 0);

    const qcrx_receiver_status totals = status_of(rx);
    receiver_status inner;
    receiver_get_status(receiver_handle_pipeline(rx), &inner);
    ck_assert_uint_eq(inner.n_frames_queued, 0);
    ck_assert_uint_eq(totals.n_packets, received.n_packets);
    ck_assert_uint_eq(totals.n_message_bits, (totals.n_frames - totals.n_frames_failed) * 7200);
    qcrx_receiver_destroy(rx);
    packet_list_free(&received);
}

void add_reception_checks(TCase *tests)
{
    tcase_add_loop_test(tests, every_packet_of_a_mixed_carrier_arrives, 0,
                        tested_card.is_slow ? 1 : COUNT_OF(carriers));
    tcase_add_test(tests, each_scrambling_code_is_found_and_reaches_the_card);
    tcase_add_test(tests, a_lost_decoder_ends_the_run_and_every_frame_is_counted);
    if (tested_card.is_slow)
        return;
    tcase_add_loop_test(tests, faults_cost_what_they_cost_on_the_host, 0, N_SAMPLE_FAULTS);
    tcase_add_test(tests, dvbs2x_frames_arrive_and_reserved_ones_are_counted);
    tcase_add_loop_test(tests, vlsnr_frames_arrive_alone_and_among_others, 0, COUNT_OF(vlsnr_carriers));
    tcase_add_test(tests, tones_on_the_edges_cost_no_packet);
    tcase_add_test(tests, a_slow_carrier_is_followed_through_doppler);
    tcase_add_test(tests, failed_frames_go_on_to_the_host);
    tcase_add_test(tests, frames_that_an_echo_makes_hopeless_are_all_fetched);
    tcase_add_test(tests, a_bands_carriers_share_the_card);
    tcase_add_test(tests, the_output_depends_on_the_input_alone);
}
