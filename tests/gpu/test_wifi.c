/* Wi-Fi's LDPC frames through the whole receiver, with the decoder on the card. */
#include "base/arith.h"
#include "rx/wifi/transmit/transmitter.h"
#include "support/harness.h"
#include "support/reception.h"

static const struct {
    const char *modes, *sample_rate;
    wifi_traffic traffic;
    uint64_t n_frames;
    double esn0_db;
} cases[] = {
    /* All 12 codes, shortened, punctured and repeated, in the same batches. */
    {"ht20-0..7,vht20-0..8:short,ht20-7:stbc", "20M", {{42, 260}, 1, 16}, 900, 30},
    {"vht80-9:short,he80-11,ht40-5:part1,legacy-24", "80M", {{1500, 4000}, 16, 16}, 16, 38},
    /* Near the threshold, where the decoder needs many iterations. */
    {"vht20-4", "20M", {{1458, 1458}, 1, 16}, 60, 12.5},
};

static void keep_mpdu(void *list, const waveform_packet *packet)
{
    if (!packet->is_file_header)
        packet_list_add(list, &(qcrx_packet){.data = packet->bytes + packet->payload_offset,
                                             .n_bytes = packet->n_bytes - packet->payload_offset});
}

static known_signal send(size_t index)
{
    known_signal signal = {0};
    signal_generator_options sending = {
        .transmitter = &wifi_transmitter,
        .payload = {.modcods = cases[index].modes,
                    .own = &cases[index].traffic,
                    .n_frames = cases[index].n_frames,
                    .seed = 1,
                    .sent = {keep_mpdu, &signal.sent}},
        .channel = {.samples_per_symbol = 1,
                    .is_oversampled = true,
                    .has_noise = true,
                    .esn0_db = cases[index].esn0_db},
    };
    assert_ok(wifi_transmitter.find_width(&sending.signal, &sending.payload, &sending.signal.sample_rate_hz));
    run_transmitter(&signal, &sending);
    return signal;
}

static packet_list mpdus_of(const packet_list *records)
{
    packet_list mpdus = {0};
    const uint8_t *bytes = records->bytes;
    for (const qcrx_packet *record = records->packets; record < records->packets + records->n_packets;
         record++) {
        keep_mpdu(&mpdus, &(waveform_packet){.bytes = bytes,
                                             .n_bytes = record->n_bytes,
                                             .payload_offset = record->payload_offset,
                                             .is_file_header = record->is_file_header});
        bytes += record->n_bytes;
    }
    return mpdus;
}

START_TEST(every_mpdu_comes_out)
{
    known_signal signal = send(_i);
    qcrx_receiver *rx = NULL;
    assert_ok(qcrx_receiver_create(
        &rx, NULL,
        OPTIONS({"waveform", "wifi"}, {"sample-rate", cases[_i].sample_rate}, {"backend", "cuda"})));
    packet_list records = receive_signal(rx, &signal, 50000), mpdus = mpdus_of(&records);
    assert_same_bytes(&mpdus, &signal.sent);
    const qcrx_receiver_status status = status_of(rx);
    ck_assert(status.n_frames == cases[_i].n_frames && status.n_frames_failed == 0);
    qcrx_receiver_destroy(rx);
    packet_list_free(&mpdus);
    packet_list_free(&records);
    signal_free(&signal);
}
END_TEST

void add_tests(TCase *tests)
{
    require_gpu();
    tcase_add_loop_test(tests, every_mpdu_comes_out, 0, COUNT_OF(cases));
}
