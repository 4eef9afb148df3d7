#include "measure/bench/receiver_bench.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "measure/bench/loop_check.h"
#include "measure/packet_content.h"
#include "options/decoder_settings.h"
#include "rx/api/handle.h"
#include "rx/api/settings.h"
#include "rx/dvbs2/options.h"
#include "rx/wifi/options.h"
#include "station/intake.h"
#include "station/packet_pump.h"
#include "tx/signal_generator.h"

enum { LOOP_FRAMES = 48, DVBS2_SAMPLES_PER_SYMBOL = 2 };

static const sample_format FORMAT = SAMPLE_CI16;
static const double DVBS2_SYMBOL_RATE_HZ = 100e6, DVBS2_ROLLOFF = 0.2, DVBS2_CFO = 0.01;
static const double WIFI_CFO_HZ = 100e3, SCO_PPM = 20, GAIN_DB = -16;

typedef struct {
    const waveform_kind *kind;
    signal_generator_options sending;
    void *raw;
    size_t n_samples;
    loop_check packets;
} signal_loop;

static void describe_dvbs2(signal_generator_options *sending)
{
    sending->signal.sample_rate_hz = DVBS2_SAMPLES_PER_SYMBOL * DVBS2_SYMBOL_RATE_HZ;
    sending->signal.symbol_rate_hz = DVBS2_SYMBOL_RATE_HZ;
    sending->signal.rolloff = sending->channel.rolloff = DVBS2_ROLLOFF;
    sending->channel.samples_per_symbol = DVBS2_SAMPLES_PER_SYMBOL;
    sending->channel.cfo = DVBS2_CFO;
}

static qcrx_status describe_wifi(signal_generator_options *sending)
{
    TRY(sending->transmitter->find_width(&sending->signal, &sending->payload,
                                         &sending->signal.sample_rate_hz));
    sending->channel.is_oversampled = true;
    sending->channel.samples_per_symbol = 1;
    sending->channel.cfo = WIFI_CFO_HZ / sending->signal.sample_rate_hz;
    return QCRX_OK;
}

static void keep_packet(void *context, const waveform_packet *packet)
{
    signal_loop *loop = context;
    const waveform_packet content = packet_content(loop->kind->stages, packet);
    if (content.n_bytes > 0)
        loop_check_sent_writer(&loop->packets).write(&loop->packets, &content);
}

static qcrx_status describe_loop(const receiver_bench_options *options, signal_loop *loop)
{
    loop->kind = options->waveform == BENCH_WIFI ? &wifi_waveform_kind : &dvbs2_kind;
    loop->sending = (signal_generator_options){
        .transmitter = loop->kind->transmitter,
        .signal = {.frontend = options->frontend, .log = options->log},
        .payload = {.modcods = options->modcods,
                    .own = &options->traffic,
                    .n_frames = LOOP_FRAMES,
                    .seed = 1,
                    .sent = {keep_packet, loop}},
        .channel = {.sco_ppm = SCO_PPM,
                    .has_noise = true,
                    .esn0_db = options->esn0_db,
                    .gain_db = GAIN_DB,
                    .seed = 1},
        .seamless = true,
    };
    if (options->waveform == BENCH_WIFI)
        return describe_wifi(&loop->sending);
    describe_dvbs2(&loop->sending);
    return QCRX_OK;
}

static qcrx_status transmit(const signal_generator_options *sending, sample_buffer *samples)
{
    signal_generator *sender = NULL;
    TRY(signal_generator_create(&sender, sending, sample_buffer_writer(samples)));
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
    TRY(describe_loop(options, loop));
    sample_buffer samples = {0};
    qcrx_status status = transmit(&loop->sending, &samples);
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

static qcrx_status check_packet(void *context, const qcrx_packet *packet)
{
    signal_loop *loop = context;
    const waveform_packet content = received_content(loop->kind->stages, packet);
    if (content.n_bytes > 0)
        loop_check_receive(&loop->packets, content.bytes, content.n_bytes);
    return QCRX_OK;
}

static qcrx_status time_loops(station *run, signal_loop *loop, double seconds, receiver_bench_result *result)
{
    packet_pump *pump = NULL;
    TRY(packet_pump_start(&pump, run, (packet_output){.write = check_packet, .context = loop}));
    const double until_s = clock_now_s() + seconds;
    const double cpu_before_s = clock_read_s(CLOCK_PROCESS_CPUTIME_ID);
    const double input_before_s = clock_read_s(CLOCK_THREAD_CPUTIME_ID);
    first_failure failure = {0};
    do {
        result->n_frames_sent += LOOP_FRAMES;
        result->n_packets_sent += loop->packets.n_sent_packets;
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
    result->n_symbols = (double)result->status.receiver.n_samples / loop->sending.channel.samples_per_symbol;
    return report_failure(&failure);
}

qcrx_status receiver_bench_run(const receiver_bench_options *options, receiver_bench_result *result)
{
    *result = (receiver_bench_result){0};
    const context_options context = {.decoder = options->decoder, .deadline_s = DEFAULT_DEADLINE_MS / 1e3};
    signal_loop loop = {0};
    station run = {0};
    qcrx_status status = make_loop(options, &loop);
    const receiver_options receiving = {
        .waveform = loop.kind->stages,
        .signal = loop.sending.signal,
        .format = FORMAT,
        .times_stages = true,
    };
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
