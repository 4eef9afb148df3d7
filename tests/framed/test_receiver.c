/* Frames of several codewords, through the whole receiver. */
#include <math.h>
#include <stdio.h>

#include "base/arith.h"
#include "rx/framed/options.h"
#include "support/harness.h"
#include "support/reception.h"

enum { N_FRAMES = 12, N_CODEWORDS = 6, PACKET_BYTES = 40, SYNC_SYMBOLS = 64, CODEWORD_SYMBOLS = 324 };
enum { FRAME_SYMBOLS = SYNC_SYMBOLS + N_CODEWORDS * CODEWORD_SYMBOLS, N_PACKETS = N_FRAMES * N_CODEWORDS };

static qcrx_receiver *rx;
static known_signal input;
static packet_list received;

/* Makes the signal, and a receiver for it. */
static void transmit(const char *modulation, size_t pause_symbols, channel_options impairments)
{
    const framed_options options = {.code.name = "wifi-648-1/2",
                                    .modulation = modulation,
                                    .n_codewords = N_CODEWORDS,
                                    .randomizer = true};
    impairments.rolloff = 0.35;
    impairments.has_noise = true;
    impairments.seed = 1;
    const signal_generator_options sending = {
        .transmitter = &framed_transmitter,
        .signal.own = &options,
        .payload = {.n_frames = N_FRAMES, .seed = 1},
        .channel = impairments,
        .pause_symbols = pause_symbols,
    };
    input = generate_signal(sending);

    char sample_rate[32], n_codewords[32];
    snprintf(sample_rate, sizeof sample_rate, "%gM", impairments.samples_per_symbol);
    snprintf(n_codewords, sizeof n_codewords, "%d", N_CODEWORDS);
    assert_ok(qcrx_receiver_create(&rx, NULL,
                                   OPTIONS(CPU_OPTIONS, {"sample-rate", sample_rate}, {"symbol-rate", "1M"},
                                           {"rolloff", "0.35"}, {"waveform", "framed"},
                                           {"code", options.code.name}, {"modulation", modulation},
                                           {"codewords", n_codewords}, {"randomizer", "true"})));
}

static void assert_all_received(void)
{
    ck_assert_uint_eq(received.n_bytes, (size_t)N_PACKETS * PACKET_BYTES);
    assert_same_bytes(&received, &input.sent);
}

static const struct {
    const char *name, *modulation;
    double samples_per_symbol, delay_symbols, cfo;
    size_t pause_symbols;
} placings[] = {
    {"from the first sample", "qpsk", 2, 0, 0, 0},
    {"bursts between samples", "qpsk", 3.7, 100.3, 0.01, 777},
    {"a carrier that moves the mixer", "qpsk", 8, 20, 0.04, 0},
    {"offset quadrature", "oqpsk", 4, 31.5, 0, 100},
    {"timed symbols", "qpsk", 1, 50, 0, 13},
};

START_TEST(each_packet_names_the_first_sample_of_its_frame)
{
    const double samples_per_symbol = placings[_i].samples_per_symbol;
    transmit(placings[_i].modulation, placings[_i].pause_symbols,
             (channel_options){.samples_per_symbol = samples_per_symbol,
                               .delay_symbols = placings[_i].delay_symbols,
                               .cfo = placings[_i].cfo,
                               .esn0_db = 15});
    received = receive_signal(rx, &input, SIZE_MAX);
    assert_all_received();
    for (size_t i = 0; i < N_PACKETS; i++) {
        const size_t n_symbols_before = i / N_CODEWORDS * (FRAME_SYMBOLS + placings[_i].pause_symbols);
        const double expected = (placings[_i].delay_symbols + (double)n_symbols_before) * samples_per_symbol;
        ck_assert_msg(fabs((double)received.packets[i].sample - expected) <= 0.5 + 0.1 * samples_per_symbol,
                      "%s: packet %zu is at %.0f, not %.1f", placings[_i].name, i,
                      (double)received.packets[i].sample, expected);
    }
}
END_TEST

START_TEST(a_ruined_codeword_costs_no_other)
{
    enum { RUINED = 3 * N_CODEWORDS + 2 };
    transmit("qpsk", 0, (channel_options){.samples_per_symbol = 1, .esn0_db = 10});
    const size_t first = RUINED / N_CODEWORDS * (size_t)FRAME_SYMBOLS + SYNC_SYMBOLS +
                         RUINED % N_CODEWORDS * (size_t)CODEWORD_SYMBOLS;
    for (size_t i = 0; i < CODEWORD_SYMBOLS; i += 2)
        input.samples[first + i] *= -1;
    received = receive_signal(rx, &input, SIZE_MAX);

    const size_t n_before = (size_t)RUINED * PACKET_BYTES;
    ck_assert_uint_eq(received.n_packets, N_PACKETS - 1);
    ck_assert_mem_eq(received.bytes, input.sent.bytes, n_before);
    ck_assert_mem_eq(received.bytes + n_before, input.sent.bytes + n_before + PACKET_BYTES,
                     received.n_bytes - n_before);
    ck_assert_uint_eq(status_of(rx).n_frames, N_PACKETS);
    ck_assert_uint_eq(status_of(rx).n_frames_failed, 1);
    ck_assert_uint_eq(status_of(rx).n_frames_retried, 1);
}
END_TEST

/* The echo is just strong enough to defeat some codewords until the equaliser has had its turn. */
START_TEST(further_attempts_save_the_codewords_that_need_them)
{
    transmit("qpsk", 0, (channel_options){.samples_per_symbol = 1, .esn0_db = 12});
    float complex *symbols = input.samples;
    for (size_t i = input.n_samples; i-- > 1;)
        symbols[i] += 0.7f * I * symbols[i - 1];
    received = receive_signal(rx, &input, SIZE_MAX);
    assert_all_received();
    ck_assert_uint_gt(status_of(rx).n_frames_retried, 0);
    ck_assert_uint_lt(status_of(rx).n_frames_retried, N_PACKETS);
}
END_TEST

static void tear_down(void)
{
    qcrx_receiver_destroy(rx);
    signal_free(&input);
    packet_list_free(&received);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    add_sweep(tests, each_packet_names_the_first_sample_of_its_frame, COUNT_OF(placings));
    tcase_add_test(tests, a_ruined_codeword_costs_no_other);
    tcase_add_test(tests, further_attempts_save_the_codewords_that_need_them);
}
