#include "support/reception.h"

#include <stdlib.h>

#include "base/arith.h"
#include "rx/dvbs2/options.h"
#include "rx/framed/options.h"
#include "support/harness.h"

void packet_list_add(packet_list *list, const qcrx_packet *packet)
{
    uint8_t *bytes = realloc(list->bytes, list->n_bytes + packet->n_bytes);
    qcrx_packet *packets = realloc(list->packets, (list->n_packets + 1) * sizeof *packets);
    if (!bytes || !packets)
        abort();
    memcpy(bytes + list->n_bytes, packet->data, packet->n_bytes);
    packets[list->n_packets] = *packet;
    packets[list->n_packets].data = NULL;
    *list = (packet_list){bytes, list->n_bytes + packet->n_bytes, packets, list->n_packets + 1};
}

void packet_list_free(packet_list *list)
{
    free(list->bytes);
    free(list->packets);
    *list = (packet_list){0};
}

void assert_same_bytes(const packet_list *found, const packet_list *expected)
{
    ck_assert_uint_gt(expected->n_packets, 0);
    ck_assert_uint_eq(found->n_packets, expected->n_packets);
    ck_assert_uint_eq(found->n_bytes, expected->n_bytes);
    ck_assert_mem_eq(found->bytes, expected->bytes, expected->n_bytes);
}

void assert_same_packets(const packet_list *found, const packet_list *expected)
{
    assert_same_bytes(found, expected);
    for (size_t i = 0; i < expected->n_packets; i++) {
        const qcrx_packet *a = &found->packets[i], *b = &expected->packets[i];
        ck_assert_msg(a->n_bytes == b->n_bytes && a->sample == b->sample && a->stream == b->stream &&
                          a->flagged == b->flagged && a->is_file_header == b->is_file_header,
                      "packet %zu differs", i);
    }
}

static void note_sent(void *list, const waveform_packet *packet)
{
    packet_list_add(list, &(qcrx_packet){.data = packet->bytes, .n_bytes = packet->n_bytes});
}

void run_transmitter(known_signal *signal, const signal_generator_options *sending)
{
    sample_buffer samples = {0};
    signal_generator *generator = NULL;
    assert_ok(signal_generator_create(&generator, sending, sample_buffer_writer(&samples)));
    for (bool ended = false; !ended;)
        assert_ok(signal_generator_frame(generator, &ended));
    assert_ok(signal_generator_finish(generator));
    signal_generator_destroy(generator);
    signal->samples = samples.samples;
    signal->n_samples = samples.n_samples;
}

known_signal generate_signal(signal_generator_options sending)
{
    known_signal signal = {0};
    sending.signal.symbol_rate_hz = SIGNAL_SYMBOL_RATE_HZ;
    sending.signal.sample_rate_hz = SIGNAL_SYMBOL_RATE_HZ * sending.channel.samples_per_symbol;
    sending.signal.rolloff = sending.channel.rolloff;
    sending.payload.sent = (packet_writer){.write = note_sent, .context = &signal.sent};
    run_transmitter(&signal, &sending);
    return signal;
}

known_signal make_signal(const transmitter *sender, const void *own, transmitter_options payload)
{
    return generate_signal((signal_generator_options){
        .transmitter = sender,
        .signal.own = own,
        .payload = payload,
        .channel = {.samples_per_symbol = SIGNAL_SAMPLES_PER_SYMBOL,
                    .rolloff = sender->default_rolloff,
                    .delay_symbols = SIGNAL_LEAD_IN_SYMBOLS,
                    .cfo = 0.002,
                    .has_noise = true,
                    .esn0_db = 12,
                    .gain_db = -12,
                    .seed = payload.seed},
    });
}

known_signal make_framed_signal(size_t n_frames, uint64_t seed)
{
    return make_signal(&framed_transmitter, &(framed_options){.code.name = "wifi-648-1/2", .crc = true},
                       (transmitter_options){.n_frames = n_frames, .seed = seed});
}

known_signal make_dvbs2_signal(size_t n_frames, uint64_t seed)
{
    return make_signal(&dvbs2_transmitter, NULL,
                       (transmitter_options){.frame_size = FRAMES_SHORT, .n_frames = n_frames, .seed = seed});
}

void signal_free(known_signal *signal)
{
    free(signal->samples);
    packet_list_free(&signal->sent);
}

static qcrx_status pull_all(qcrx_receiver *rx, double timeout_s, packet_list *received)
{
    qcrx_packet packet = QCRX_PACKET_INIT;
    qcrx_status status;
    while ((status = qcrx_receiver_pull(rx, &packet, timeout_s)) == QCRX_OK)
        packet_list_add(received, &packet);
    return status;
}

/* Check records each assertion that it passes, which is too slow for every sample. */
static void expect(qcrx_status found, qcrx_status wanted)
{
    if (found != wanted)
        ck_abort_msg("status %d, not %d: %s", found, wanted, qcrx_last_error());
}

void pull_what_is_ready(qcrx_receiver *rx, packet_list *received)
{
    expect(pull_all(rx, 0, received), QCRX_AGAIN);
}

void pull_to_the_end(qcrx_receiver *rx, packet_list *received)
{
    expect(pull_all(rx, PATIENCE_S, received), QCRX_END);
}

/* A push that waited for a pull would outlast the test's own limit. */
void push_and_pull(qcrx_receiver *rx, const float complex *samples, size_t n_samples, size_t chunk_samples,
                   packet_list *received)
{
    for (size_t done = 0, n_taken = 0; done < n_samples; done += n_taken) {
        const size_t n_offered = MIN(chunk_samples, n_samples - done);
        const qcrx_status status =
            qcrx_receiver_push(rx, samples + done, n_offered, &n_taken, QCRX_MAX_TIMEOUT_S);
        expect(status, n_taken == n_offered ? QCRX_OK : QCRX_AGAIN);
        pull_what_is_ready(rx, received);
    }
}

packet_list receive_signal(qcrx_receiver *rx, const known_signal *signal, size_t chunk_samples)
{
    packet_list received = {0};
    push_and_pull(rx, signal->samples, signal->n_samples, chunk_samples, &received);
    assert_ok(qcrx_receiver_flush(rx));
    pull_to_the_end(rx, &received);
    return received;
}

qcrx_receiver_status status_of(qcrx_receiver *rx)
{
    qcrx_receiver_status status = QCRX_RECEIVER_STATUS_INIT;
    assert_ok(qcrx_receiver_get_status(rx, &status));
    return status;
}
