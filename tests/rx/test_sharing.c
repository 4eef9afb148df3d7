/* Real waveforms in one context: they share its batches, and each gives what it gives alone. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/arith.h"
#include "rx/api/handle.h"
#include "rx/dvbs2/options.h"
#include "rx/framed/options.h"
#include "support/harness.h"
#include "support/reception.h"

enum { N_CARRIERS = 8, N_FRAMES = 24, POLL_US = 1000, NO_DEADLINE_S = 1000000000, MAX_OPTIONS = 12 };

typedef struct {
    packet_list packets;
    qcrx_receiver_status status;
} reception;

typedef struct {
    known_signal signal;
    qcrx_option options[MAX_OPTIONS];
    size_t n_options;
    char n_codewords[32];
    reception alone, shared;
    pthread_t thread;
} carrier;

static carrier carriers[N_CARRIERS];
static qcrx_context context;

static void add_options(carrier *c, const qcrx_option *options, size_t n_options)
{
    ck_assert_uint_le(c->n_options + n_options, MAX_OPTIONS);
    memcpy(c->options + c->n_options, options, n_options * sizeof *options);
    c->n_options += n_options;
}

static qcrx_receiver *join(const carrier *c, qcrx_context *in)
{
    qcrx_receiver *rx = NULL;
    assert_ok(qcrx_receiver_create(&rx, in, c->options, c->n_options));
    return rx;
}

static reception receive(const carrier *c, qcrx_context *in)
{
    qcrx_receiver *rx = join(c, in);
    reception result = {.packets = receive_signal(rx, &c->signal, SIZE_MAX)};
    result.status = status_of(rx);
    qcrx_receiver_destroy(rx);
    return result;
}

static void send_and_receive_alone(carrier *c, signal_generator_options sending)
{
    c->signal = generate_signal(sending);
    add_options(c, OPTIONS(RATE_OPTIONS, {"rolloff", "0.35"}, {"frontend", "fast"}));
    qcrx_context *own = NULL;
    assert_ok(qcrx_context_create(&own, OPTIONS(CPU_OPTIONS)));
    c->alone = receive(c, own);
    qcrx_context_destroy(own);
}

static signal_generator_options describe(size_t index, double esn0_db)
{
    return (signal_generator_options){
        .payload = {.n_frames = N_FRAMES, .frame_size = FRAMES_SHORT, .pilots = true, .seed = 1 + index},
        .channel = {.samples_per_symbol = 2,
                    .rolloff = 0.35,
                    .cfo = 0.002 * (double)index,
                    .has_noise = true,
                    .esn0_db = esn0_db,
                    .seed = 1 + index},
    };
}

static void make_dvbs2_carrier(size_t index)
{
    static const char *const modcods[N_CARRIERS] = {"qpsk-1/2",   "qpsk-3/4",           "qpsk-8/9",
                                                    "8psk-3/5",   "8psk-3/4",           "8psk-5/6",
                                                    "16apsk-2/3", "qpsk-1/4,16apsk-3/4"};
    signal_generator_options sending = describe(index, 15);
    sending.transmitter = &dvbs2_transmitter;
    sending.payload.modcods = modcods[index];
    send_and_receive_alone(&carriers[index], sending);
}

static void make_framed_carrier(size_t index, const framed_options *options)
{
    signal_generator_options sending = describe(index, 5);
    sending.transmitter = &framed_transmitter;
    sending.signal.own = options;
    carrier *c = &carriers[index];
    snprintf(c->n_codewords, sizeof c->n_codewords, "%zu", MAX((size_t)options->n_codewords, 1));
    add_options(c,
                OPTIONS({"waveform", "framed"}, {"code", options->code.name}, {"codewords", c->n_codewords},
                        {"modulation", options->modulation ? options->modulation : "qpsk"},
                        {"crc", options->crc ? "true" : "false"}, {"randomizer", "true"}));
    send_and_receive_alone(c, sending);
}

/* No option sets the size of a batch, or so long a deadline. */
static void start_context(double deadline_s, uint32_t batch_codewords)
{
    context_options options = {.decoder = QCRX_DECODER_OPTIONS_INIT, .deadline_s = deadline_s};
    options.decoder.backend = QCRX_BACKEND_CPU;
    options.decoder.n_threads = 3;
    options.decoder.max_batch_frames = batch_codewords;
    assert_ok(receiver_context_create(&context.shared, &options));
}

static void assert_same_as_alone(const carrier *c)
{
    ck_assert_uint_ge(c->alone.status.n_frames, N_FRAMES);
    assert_same_bytes(&c->alone.packets, &c->signal.sent);
    assert_same_packets(&c->shared.packets, &c->alone.packets);
    ck_assert_uint_eq(c->shared.status.n_frames, c->alone.status.n_frames);
    ck_assert_double_eq(c->shared.status.iterations_mean, c->alone.status.iterations_mean);
}

/* With no deadline and no flush, only full batches leave, and no one carrier has the frames to fill one. */
START_TEST(eight_receivers_share_batches)
{
    enum { BATCH_CODEWORDS = N_FRAMES + 1, N_FULL_BATCHES = 4 };
    start_context(NO_DEADLINE_S, BATCH_CODEWORDS);
    qcrx_receiver *receivers[N_CARRIERS];
    for (size_t i = 0; i < N_CARRIERS; i++) {
        make_dvbs2_carrier(i);
        add_options(&carriers[i], OPTIONS({"memory", "40M"}));
        receivers[i] = join(&carriers[i], &context);
    }
    for (size_t i = 0; i < N_CARRIERS; i++)
        push_and_pull(receivers[i], carriers[i].signal.samples, carriers[i].signal.n_samples, SIZE_MAX,
                      &carriers[i].shared.packets);
    while (receiver_context_status(context.shared).n_batches < N_FULL_BATCHES)
        usleep(POLL_US);
    for (size_t i = 0; i < N_CARRIERS; i++) {
        assert_ok(qcrx_receiver_flush(receivers[i]));
        pull_to_the_end(receivers[i], &carriers[i].shared.packets);
        carriers[i].shared.status = status_of(receivers[i]);
        assert_same_as_alone(&carriers[i]);
    }

    const context_status status = receiver_context_status(context.shared);
    ck_assert_uint_eq(status.n_receivers, N_CARRIERS);
    ck_assert_uint_eq(status.n_decoders, 1);
    ck_assert_uint_eq(status.n_codewords, (size_t)N_CARRIERS * N_FRAMES);
    ck_assert_uint_ge(status.n_shared_batches, N_FULL_BATCHES);
    for (size_t i = 0; i < N_CARRIERS; i++)
        qcrx_receiver_destroy(receivers[i]);
}
END_TEST

/* First it leaves with its queues full, and then it joins again. */
static void *come_and_go(void *argument)
{
    carrier *c = argument;
    qcrx_receiver *hasty = join(c, &context);
    qcrx_receiver_push(hasty, c->signal.samples, c->signal.n_samples, &(size_t){0}, 0);
    assert_ok(qcrx_receiver_flush(hasty));
    assert_ok(qcrx_receiver_pull(hasty, &(qcrx_packet)QCRX_PACKET_INIT, PATIENCE_S));
    qcrx_receiver_destroy(hasty);
    c->shared = receive(c, &context);
    return NULL;
}

START_TEST(unlike_waveforms_come_and_go)
{
    static const framed_options framed[] = {
        {.code.name = "wifi-648-1/2", .randomizer = true},
        {.code.name = "wifi-648-1/2", .randomizer = true, .n_codewords = 7, .modulation = "bpsk"},
        {.code.name = "wimax-576-1/2", .crc = true, .randomizer = true},
        {.code.name = "dvbs2-16200-1/2", .randomizer = true}, /* DVB-S2's decoder has it, at another index. */
    };
    const size_t n_carriers = COUNT_OF(framed) + 2;
    for (size_t i = 0; i < n_carriers; i++) {
        if (i < COUNT_OF(framed))
            make_framed_carrier(i, &framed[i]);
        else
            make_dvbs2_carrier(i);
    }
    start_context(1e-3, 0);
    qcrx_receiver *idle = join(&carriers[n_carriers - 1], &context);
    for (size_t i = 0; i < n_carriers; i++)
        ck_assert_int_eq(pthread_create(&carriers[i].thread, NULL, come_and_go, &carriers[i]), 0);
    for (size_t i = 0; i < n_carriers; i++) {
        pthread_join(carriers[i].thread, NULL);
        assert_same_as_alone(&carriers[i]);
    }
    qcrx_receiver_destroy(idle);
    ck_assert_uint_le(receiver_context_status(context.shared).n_decoders, 3);
    ck_assert_uint_eq(receiver_context_status(context.shared).n_receivers, 0);
}
END_TEST

static void tear_down(void)
{
    receiver_context_release(context.shared);
    for (carrier *c = carriers; c < carriers + N_CARRIERS; c++) {
        signal_free(&c->signal);
        packet_list_free(&c->alone.packets);
        packet_list_free(&c->shared.packets);
    }
    memset(carriers, 0, sizeof carriers);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, eight_receivers_share_batches);
    tcase_add_test(tests, unlike_waveforms_come_and_go);
}
