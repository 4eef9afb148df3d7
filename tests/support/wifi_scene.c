#include "support/wifi_scene.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/complex_math.h"
#include "rx/wifi/options.h"
#include "rx/wifi/transmit/transmitter.h"
#include "support/harness.h"

void wifi_scene_extend(wifi_scene *scene, size_t n_samples)
{
    known_signal *signal = &scene->signal;
    if (n_samples <= signal->n_samples)
        return;
    float complex *samples = realloc(signal->samples, n_samples * sizeof *samples);
    if (!samples)
        abort();
    memset(samples + signal->n_samples, 0, (n_samples - signal->n_samples) * sizeof *samples);
    signal->samples = samples;
    signal->n_samples = n_samples;
}

static void note_mpdu(void *list, const waveform_packet *record)
{
    if (!list || record->is_file_header)
        return;
    const size_t n_header = record->payload_offset;
    packet_list_add(list,
                    &(qcrx_packet){.data = record->bytes + n_header, .n_bytes = record->n_bytes - n_header});
}

static known_signal transmit(wifi_scene *scene, const wifi_sender *sender)
{
    const unsigned mpdu_bytes = sender->mpdu_bytes > 0 ? sender->mpdu_bytes : 100;
    const wifi_traffic traffic = {{mpdu_bytes, mpdu_bytes}, MAX(sender->n_mpdus, 1), sender->gap_us};
    const wifi_options own = {.bandwidth_mhz = sender->bandwidth_mhz};
    signal_generator_options sending = {
        .transmitter = &wifi_transmitter,
        .signal = {.sample_rate_hz = scene->sample_rate_hz, .own = &own},
        .payload = {.modcods = sender->modes,
                    .own = &traffic,
                    .n_frames = MAX(sender->n_frames, 1),
                    .seed = ++scene->n_draws,
                    .sent = {note_mpdu, sender->is_unwanted ? NULL : &scene->signal.sent}},
        .channel = {.is_oversampled = true, .gain_db = sender->gain_db},
    };
    double width_hz;
    assert_ok(wifi_transmitter.find_width(&sending.signal, &sending.payload, &width_hz));
    sending.channel.samples_per_symbol = scene->sample_rate_hz / width_hz;
    sending.channel.cfo = sender->offset_hz / width_hz;
    known_signal signal = {0};
    run_transmitter(&signal, &sending);
    return signal;
}

void wifi_scene_add(wifi_scene *scene, wifi_sender sender)
{
    const size_t first = (size_t)llround(sender.start_us * 1e-6 * scene->sample_rate_hz);
    const known_signal added = transmit(scene, &sender);
    wifi_scene_extend(scene, first + added.n_samples);
    for (size_t i = 0; i < added.n_samples; i++)
        scene->signal.samples[first + i] += added.samples[i];
    free(added.samples);
}

void wifi_scene_add_noise(wifi_scene *scene, double db_in_20_mhz)
{
    const size_t n_values = 2 * scene->signal.n_samples;
    const float deviation = (float)sqrt(pow(10, db_in_20_mhz / 10) * scene->sample_rate_hz / 20e6 / 2);
    float *noise = malloc(n_values * sizeof *noise), *values = (float *)scene->signal.samples;
    if (!noise)
        abort();
    random_fill_normals(noise, n_values, (random_sequence){.seed = ++scene->n_draws});
    for (size_t i = 0; i < n_values; i++)
        values[i] += deviation * noise[i];
    free(noise);
}

void wifi_scene_add_tone(wifi_scene *scene, double frequency_hz, double power_db)
{
    const double complex step = phasor_of_cycles(frequency_hz / scene->sample_rate_hz);
    double complex tone = pow(10, power_db / 20) * phasor_of_cycles(0.1);
    for (size_t i = 0; i < scene->signal.n_samples; i++, tone *= step)
        scene->signal.samples[i] += (float complex)tone;
}

qcrx_receiver *wifi_scene_receiver(const wifi_scene *scene, const qcrx_option *options, size_t n_options)
{
    char rate[32];
    snprintf(rate, sizeof rate, "%.17g", scene->sample_rate_hz);
    qcrx_option all[16] = {{"waveform", "wifi"}, {"sample-rate", rate}, CPU_OPTIONS};
    size_t count = 4;
    for (size_t i = 0; i < n_options; i++)
        all[count++] = options[i];
    qcrx_receiver *rx = NULL;
    assert_ok(qcrx_receiver_create(&rx, NULL, all, count));
    return rx;
}

static size_t find_mpdu(const packet_list *sent, const uint8_t *mpdu, size_t n_bytes)
{
    const uint8_t *bytes = sent->bytes;
    size_t index = 0;
    for (; index < sent->n_packets; bytes += sent->packets[index++].n_bytes)
        if (sent->packets[index].n_bytes == n_bytes && memcmp(bytes, mpdu, n_bytes) == 0)
            break;
    return index;
}

size_t wifi_scene_count_missing(const wifi_scene *scene, const packet_list *records)
{
    const packet_list *sent = &scene->signal.sent;
    bool *has_come = calloc(sent->n_packets + 1, sizeof *has_come);
    if (!has_come)
        abort();
    size_t n_missing = sent->n_packets;
    const uint8_t *bytes = records->bytes;
    for (size_t i = 0; i < records->n_packets; bytes += records->packets[i++].n_bytes) {
        const qcrx_packet *record = &records->packets[i];
        if (record->is_file_header)
            continue;
        const size_t n_header = record->payload_offset;
        const size_t index = find_mpdu(sent, bytes + n_header, record->n_bytes - n_header);
        if (index == sent->n_packets || has_come[index] || record->sample < records->packets[i - 1].sample)
            ck_abort_msg("record %zu was not sent, came before, or is out of order", i);
        has_come[index] = true;
        n_missing--;
    }
    free(has_come);
    return n_missing;
}

uint64_t count_unreceivable(const qcrx_receiver_status *status, const char *kind)
{
    for (size_t i = 0; status->unreceivable_kinds[i]; i++)
        if (strcmp(status->unreceivable_kinds[i], kind) == 0)
            return status->n_unreceivable_of_kind[i];
    ck_abort_msg("no kind is named %s", kind);
    return 0;
}
