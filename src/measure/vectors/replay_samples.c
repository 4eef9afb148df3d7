/* Replays a recording through the whole receiver. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/first_failure.h"
#include "measure/packet_content.h"
#include "measure/vectors/payload_score.h"
#include "measure/vectors/replay.h"
#include "rx/api/handle.h"
#include "rx/wifi/options.h"
#include "station/intake.h"
#include "station/packet_pump.h"
#include "station/recorded_signal.h"

typedef struct {
    const waveform *stages;
    payload_score score;
    uint8_t *mpdus; /* What is expected of Wi-Fi. */
} packet_judge;

static qcrx_status expect_packets(packet_judge *judge, const waveform *stages, const test_vector *vector)
{
    judge->stages = stages;
    judge->score =
        (payload_score){.expected = vector->expected, .n_expected_bytes = vector->n_expected_bytes};
    if (stages != &wifi_waveform)
        return QCRX_OK;
    TRY(join_mpdus(&judge->mpdus, &judge->score.n_expected_bytes, vector->expected,
                   vector->n_expected_bytes));
    judge->score.expected = judge->mpdus;
    return QCRX_OK;
}

static qcrx_status score_packet(void *context, const qcrx_packet *packet)
{
    packet_judge *judge = context;
    const waveform_packet content = received_content(judge->stages, packet);
    if (content.n_bytes > 0)
        payload_score_add(&judge->score, content.bytes, content.n_bytes);
    return QCRX_OK;
}

/* Sends the recording at least once. Each time it follows a gap, so its frames are looked for afresh. */
static qcrx_status send_for(const station *to, sample_source *source, double seconds)
{
    const double until_s = clock_now_s() + seconds;
    do {
        TRY(source_rewind(source));
        TRY(qcrx_receiver_mark_gap(to->rx, 0));
        TRY(take_in_samples(to, source, &(intake_options){0}));
    } while (clock_now_s() < until_s);
    return QCRX_OK;
}

static qcrx_status read_whole(sample_source *source, uint8_t *raw, size_t max_samples, size_t *n_samples)
{
    const size_t sample_bytes = sample_format_bytes(source_info(source)->format);
    for (source_chunk chunk = {0}; !chunk.ended && *n_samples < max_samples; *n_samples += chunk.n_samples)
        TRY(source_read(source, raw + *n_samples * sample_bytes, max_samples - *n_samples, 0, &chunk));
    return QCRX_OK;
}

/* The same for a seamless recording. It is one long signal, and comes from memory, as a file is too slow. */
static qcrx_status loop_for(const station *to, sample_source *source, double seconds)
{
    TRY(source_rewind(source));
    const sample_format format = source_info(source)->format;
    const size_t max_samples = source_total_samples(source);
    uint8_t *raw = malloc(max_samples * sample_format_bytes(format));
    if (!raw)
        return FAIL_OUT_OF_MEMORY();
    size_t n_samples = 0;
    qcrx_status status = read_whole(source, raw, max_samples, &n_samples);
    for (const double until_s = clock_now_s() + seconds; status == QCRX_OK && clock_now_s() < until_s;)
        status = take_in_buffer(to, raw, n_samples, format);
    free(raw);
    return status;
}

typedef struct {
    context_options context;
    receiver_options receiver;
    packet_output output;
    bool loops;
} replay_options;

static qcrx_status receive_for(const replay_options *options, sample_source *source, double seconds,
                               replay_result *result, qcrx_receiver_status *status)
{
    station run = {0};
    TRY(receiver_handle_create(&run.rx, &options->receiver, &options->context));
    first_failure failure = {0};
    packet_pump *pump = NULL;
    if (succeeds(&failure, packet_pump_start(&pump, &run, options->output)))
        succeeds(&failure, (options->loops ? loop_for : send_for)(&run, source, seconds));
    succeeds(&failure, packet_pump_finish(pump));
    *status = station_get_status(&run).receiver;
    replay_note_decoder(result, receiver_decoder(receiver_handle_pipeline(run.rx)));
    result->info_mbps = status->seconds > 0 ? 1e-6 * (double)status->n_message_bits / status->seconds : 0;
    qcrx_receiver_destroy(run.rx);
    return report_failure(&failure);
}

static qcrx_status measure(test_vector *vector, sample_source *source, packet_judge *judge, double timed_s,
                           replay_result *result)
{
    replay_options options = {
        .context = {.decoder = vector->decoder,
                    .overrides.kernel = replay_kernel(timed_s > 0),
                    .deadline_s = DEFAULT_DEADLINE_MS / 1e3},
        .output = {.write = score_packet, .context = judge},
    };
    TRY(take_from_recording(&vector->signal, vector->options, source_info(source)));
    TRY(receiver_settings_finish(&options.receiver, &vector->signal, vector->options));
    TRY(expect_packets(judge, options.receiver.waveform, vector));
    qcrx_receiver_status status;
    TRY(receive_for(&options, source, 0, result, &status));
    result->n_frames = status.n_frames;
    result->n_good_frames = status.n_frames - status.n_frames_failed;
    result->n_bits = 8 * (uint64_t)judge->score.n_expected_bytes;
    result->n_bit_errors = payload_score_finish(&judge->score);

    options.output = (packet_output){0};
    options.loops = vector->terms.is_seamless;
    return timed_s > 0 ? receive_for(&options, source, timed_s, result, &status) : QCRX_OK;
}

qcrx_status replay_samples(test_vector *vector, double timed_s, replay_result *result)
{
    sample_source *source = NULL;
    TRY(source_open(&source, &(source_options){.endpoint = vector->input_path,
                                               .format = vector->signal.format,
                                               .log = vector->log}));
    packet_judge judge = {0};
    const qcrx_status status = measure(vector, source, &judge, timed_s, result);
    free(judge.mpdus);
    source_close(source);
    return status;
}
