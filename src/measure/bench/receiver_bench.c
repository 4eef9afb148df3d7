#include "measure/bench/receiver_bench.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "measure/bench/loop_check.h"
#include "options/decoder_settings.h"
#include "rx/api/handle.h"
#include "rx/api/settings.h"
#include "rx/dvbs2/options.h"
#include "rx/dvbs2/stream/transport.h"
#include "station/intake.h"
#include "station/packet_pump.h"
#include "tx/signal_generator.h"

enum { LOOP_FRAMES = 48, SAMPLES_PER_SYMBOL = 2 };

static const sample_format FORMAT = SAMPLE_CI16;
static const double SYMBOL_RATE_HZ = 100e6, ROLLOFF = 0.2, CFO = 0.01, SCO_PPM = 20, GAIN_DB = -16;

typedef struct {
    void *raw;
    size_t n_samples;
    loop_check packets;
} signal_loop;

static waveform_options describe_carrier(const receiver_bench_options *options)
{
    return (waveform_options){
        .sample_rate_hz = SAMPLES_PER_SYMBOL * SYMBOL_RATE_HZ,
        .symbol_rate_hz = SYMBOL_RATE_HZ,
        .rolloff = ROLLOFF,
        .frontend = options->frontend,
        .log = options->log,
    };
}

static qcrx_status transmit(const receiver_bench_options *options, sample_buffer *samples, packet_writer sent)
{
    const signal_generator_options sending = {
        .transmitter = &dvbs2_transmitter,
        .signal = describe_carrier(options),
        .payload = {.modcods = options->modcods, .n_frames = LOOP_FRAMES, .seed = 1, .sent = sent},
        .channel = {.samples_per_symbol = SAMPLES_PER_SYMBOL,
                    .rolloff = ROLLOFF,
                    .sco_ppm = SCO_PPM,
                    .cfo = CFO,
                    .has_noise = true,
                    .esn0_db = options->esn0_db,
                    .gain_db = GAIN_DB,
                    .seed = 1},
        .seamless = true,
    };
    signal_generator *sender = NULL;
    TRY(signal_generator_create(&sender, &sending, sample_buffer_writer(samples)));
    qcrx_status status = QCRX_OK;
    for (bool ended = false; status == QCRX_OK && !ended;)
        status = signal_generator_frame(sender, &ended);
    if (status == QCRX_OK)
        status = signal_generator_finish(sender);
    signal_generator_destroy(sender);
    return status;
}

static qcrx_status make_loop(const receiver_bench_options *options, signal_loop *loop)
{
    sample_buffer samples = {0};
    qcrx_status status = transmit(options, &samples, loop_check_sent_writer(&loop->packets));
    if (status == QCRX_OK) {
        loop->raw = malloc(samples.n_samples * sample_format_bytes(FORMAT));
        loop->n_samples = samples.n_samples;
        if (loop->raw && !loop->packets.is_out_of_memory)
            samples_from_cf32(loop->raw, samples.samples, samples.n_samples, FORMAT);
        else
            status = FAIL_OUT_OF_MEMORY();
    }
    free(samples.samples);
    return status;
}

static qcrx_status check_packet(void *check, const qcrx_packet *packet)
{
    loop_check_receive(check, packet->data, packet->n_bytes);
    return QCRX_OK;
}

static qcrx_status time_loops(station *run, signal_loop *loop, double seconds, receiver_bench_result *result)
{
    packet_pump *pump = NULL;
    TRY(packet_pump_start(&pump, run, (packet_output){.write = check_packet, .context = &loop->packets}));
    const double until_s = clock_now_s() + seconds;
    const double cpu_before_s = clock_read_s(CLOCK_PROCESS_CPUTIME_ID);
    const double input_before_s = clock_read_s(CLOCK_THREAD_CPUTIME_ID);
    first_failure failure = {0};
    do {
        result->n_frames_sent += LOOP_FRAMES;
        result->n_packets_sent += loop->packets.n_sent_bytes / TS_PACKET_BYTES;
    } while (succeeds(&failure, take_in_buffer(run, loop->raw, loop->n_samples, FORMAT)) &&
             clock_now_s() < until_s);
    succeeds(&failure, packet_pump_finish(pump));
    result->input_cpu_s = clock_read_s(CLOCK_THREAD_CPUTIME_ID) - input_before_s;
    result->cpu_s = clock_read_s(CLOCK_PROCESS_CPUTIME_ID) - cpu_before_s;
    result->n_packets_right = loop->packets.n_right;
    result->n_packets_wrong = loop->packets.n_wrong;

    receiver_status stages;
    receiver_get_status(receiver_handle_pipeline(run->rx), &stages);
    memcpy(result->stage_cpu_s, stages.stage_cpu_s, sizeof result->stage_cpu_s);
    result->status = station_get_status(run);
    result->n_symbols = (double)result->status.receiver.n_samples / SAMPLES_PER_SYMBOL;
    return report_failure(&failure);
}

qcrx_status receiver_bench_run(const receiver_bench_options *options, receiver_bench_result *result)
{
    *result = (receiver_bench_result){0};
    const receiver_options receiving = {
        .waveform = &dvbs2_waveform,
        .signal = describe_carrier(options),
        .format = FORMAT,
        .times_stages = true,
    };
    const context_options context = {.decoder = options->decoder, .deadline_s = DEFAULT_DEADLINE_MS / 1e3};
    signal_loop loop = {0};
    station run = {0};
    qcrx_status status = make_loop(options, &loop);
    if (status == QCRX_OK)
        status = receiver_handle_create(&run.rx, &receiving, &context);
    if (status == QCRX_OK) {
        log_decoder_choice(&options->log, &options->decoder,
                           receiver_decoder(receiver_handle_pipeline(run.rx)));
        status = time_loops(&run, &loop, options->seconds, result);
        station_log_messages(&run, &options->log);
    }
    qcrx_receiver_destroy(run.rx);
    free(loop.raw);
    free(loop.packets.sent);
    return status;
}
