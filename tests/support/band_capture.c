#include "support/band_capture.h"

#include <stdlib.h>

#include "base/random.h"
#include "rx/dsp/complex_math.h"
#include "rx/dvbs2/options.h"
#include "rx/framed/options.h"
#include "support/harness.h"

static packet_list add_carrier(band_capture *capture, const captured_carrier *carrier, uint64_t seed)
{
    const framed_options framed = {.code.name = "wifi-648-1/2", .crc = true};
    const char *modcods = carrier->modcods ? carrier->modcods : "16apsk-2/3:short";
    const double samples_per_symbol = CAPTURE_RATE_HZ / carrier->symbol_rate_hz;
    const known_signal clean = generate_signal((signal_generator_options){
        .transmitter = carrier->is_framed ? &framed_transmitter : &dvbs2_transmitter,
        .signal.own = carrier->is_framed ? &framed : NULL,
        .payload = {.modcods = carrier->is_framed ? NULL : modcods,
                    .n_frames = carrier->n_frames,
                    .seed = seed},
        .channel = {.samples_per_symbol = samples_per_symbol,
                    .rolloff = 0.35,
                    .delay_symbols = SIGNAL_LEAD_IN_SYMBOLS,
                    .gain_db = carrier->esn0_db - 10 * log10(samples_per_symbol)},
    });
    const size_t first = (size_t)(carrier->start_s * CAPTURE_RATE_HZ);
    ck_assert_uint_le(first + clean.n_samples, capture->n_samples);
    for (size_t i = 0; i < clean.n_samples; i++) {
        const double time_s = (double)i / CAPTURE_RATE_HZ;
        const double cycles = (carrier->offset_hz + carrier->drift_hz_per_s * time_s / 2) * time_s;
        capture->samples[first + i] += clean.samples[i] * (float complex)phasor_of_cycles(cycles);
    }
    free(clean.samples);
    return clean.sent;
}

band_capture capture_band(const captured_carrier *carriers, double seconds, uint64_t seed)
{
    band_capture capture = {.n_samples = (size_t)(seconds * CAPTURE_RATE_HZ)};
    capture.samples = malloc(capture.n_samples * sizeof *capture.samples);
    ck_assert_ptr_nonnull(capture.samples);
    random_fill_normals((float *)capture.samples, 2 * capture.n_samples, (random_sequence){.seed = seed});
    for (size_t i = 0; i < capture.n_samples; i++)
        capture.samples[i] *= (float)M_SQRT1_2;
    for (size_t i = 0; carriers[i].symbol_rate_hz > 0; i++)
        capture.sent[i] = add_carrier(&capture, &carriers[i], MAX_CAPTURED_CARRIERS * seed + i);
    return capture;
}

void band_capture_free(band_capture *capture)
{
    free(capture->samples);
    for (size_t i = 0; i < MAX_CAPTURED_CARRIERS; i++)
        packet_list_free(&capture->sent[i]);
}

packet_list receive_capture(qcrx_receiver *rx, const band_capture *capture, size_t chunk_samples)
{
    return receive_signal(rx, &(known_signal){.samples = capture->samples, .n_samples = capture->n_samples},
                          chunk_samples);
}

packet_list packets_of_carrier(const packet_list *all, uint32_t carrier)
{
    packet_list own = {0};
    for (size_t i = 0, first_byte = 0; i < all->n_packets; first_byte += all->packets[i++].n_bytes) {
        qcrx_packet packet = all->packets[i];
        packet.data = all->bytes + first_byte;
        if (packet.carrier == carrier)
            packet_list_add(&own, &packet);
    }
    return own;
}

void assert_carrier_gave(const packet_list *all, uint32_t carrier, const packet_list *sent)
{
    packet_list own = packets_of_carrier(all, carrier);
    ck_assert_msg(own.n_packets == sent->n_packets, "carrier %u gave %zu of %zu packets", carrier,
                  own.n_packets, sent->n_packets);
    if (sent->n_packets > 0)
        assert_same_bytes(&own, sent);
    packet_list_free(&own);
}

qcrx_receiver_status carrier_status_of(qcrx_receiver *rx, size_t index)
{
    qcrx_receiver_status status = QCRX_RECEIVER_STATUS_INIT;
    assert_ok(qcrx_receiver_get_carrier_status(rx, index, &status));
    return status;
}
