/* qcrx rx: the receiver, from a source of samples to a sink of packets. */
#include <inttypes.h>

#include "base/first_failure.h"
#include "cli/command.h"
#include "cli/exit_status.h"
#include "cli/rx_input.h"
#include "cli/rx_monitor.h"
#include "cli/rx_totals.h"
#include "cli/terminal.h"
#include "io/overwrite.h"
#include "measure/vectors/recorder.h"
#include "rx/api/handle.h"
#include "station/intake.h"
#include "station/live/live_view.h"
#include "station/packet_pump.h"
#include "station/recorded_signal.h"

typedef struct {
    const char *input, *output, *summary, *status, *http, *record;
    double idle_exit_s;
    bool realtime, tempfail;
    receiver_settings receiver;
    context_settings context;
} rx_settings;

static const option_spec stream_options[] = {
    {"input", OPTION_INPUT, FIELD(rx_settings, input), .unit = "SRC", .required = true, .help = INPUT_HELP},
    {"output", OPTION_OUTPUT, FIELD(rx_settings, output), .unit = "DST", .required = true,
     .help = "Packets: a file, - for stdout, udp://HOST:PORT or zmq+pub|push://HOST:PORT. With --carriers, "
             "{n}, {offset_khz} or a sum such as {5000+n} gives each its own"},
    {"idle-exit", OPTION_REAL, FIELD(rx_settings, idle_exit_s), .unit = "SECONDS", .min = 1e-3, .max = 1e9,
     .help = "Finish when no sample has come for this long, once there has been one"},
    {"realtime", OPTION_SWITCH, FIELD(rx_settings, realtime),
     .help = "Read a recording at its sample rate, as a video player needs"},
    {"tempfail", OPTION_SWITCH, FIELD(rx_settings, tempfail),
     .help = "Exit with 75, not 2, if a port is taken or an address or a host's name does not exist yet"},
    {0},
};

static const option_spec report_options[] = {
    {"summary", OPTION_OUTPUT, FIELD(rx_settings, summary), .unit = "FILE",
     .help = "Write the totals as JSON at the end"},
    {"status", OPTION_OUTPUT, FIELD(rx_settings, status), .unit = "DST",
     .help = "Send a line of JSON every second"},
    {"http", OPTION_TEXT, FIELD(rx_settings, http), .unit = "ADDRESS:PORT",
     .help = "Serve a live view, /status.json and /metrics; a bare port means loopback"},
    {"record", OPTION_TEXT, FIELD(rx_settings, record), .unit = "NAME",
     .help = "Save the samples, the packets and the settings as the test vector NAME.ini"},
    {0},
};

typedef struct {
    const invocation *call;
    rx_settings *settings;
    rx_input input;
    station station;
    live_view *view;
    packet_sink *packets, *summary, *status;
    rx_monitor *monitor;
    record_paths record_paths;
    recorder *recorder;
} rx_run;

/* A closed stdout is a request to stop. The loss of any other reader is a fault. */
static qcrx_status check_consumer(const rx_run *run)
{
    if (packet_sink_consumer_left(run->packets) && !*run->input.stop)
        return FAIL(QCRX_ERR_SYSTEM, "cannot write %s: its reader has left", run->settings->output);
    return QCRX_OK;
}

static qcrx_status write_packet(void *context, const qcrx_packet *packet)
{
    const rx_run *run = context;
    if (run->recorder)
        TRY(recorder_add_packet(run->recorder, packet->data, packet->n_bytes));
    TRY(packet_sink_write(run->packets, packet->data, packet->n_bytes));
    return check_consumer(run);
}

static qcrx_status flush_packets(void *context)
{
    const rx_run *run = context;
    TRY(packet_sink_flush(run->packets));
    return check_consumer(run);
}

static uint64_t count_dropped_packets(void *context)
{
    const rx_run *run = context;
    return packet_sink_dropped(run->packets);
}

static qcrx_status write_to_band(void *outputs, const qcrx_packet *packet)
{
    return band_outputs_write(outputs, packet);
}

static qcrx_status flush_band(void *outputs)
{
    band_outputs_flush(outputs);
    return QCRX_OK;
}

static packet_output choose_output(rx_run *run)
{
    if (run->station.is_band)
        return (packet_output){.write = write_to_band, .flush = flush_band, .context = run->station.outputs};
    return (packet_output){write_packet, flush_packets, count_dropped_packets, run};
}

static qcrx_status observe_samples(void *context, const void *raw, const source_chunk *chunk)
{
    const rx_run *run = context;
    if (run->view)
        live_view_offer_samples(run->view, raw, chunk->n_samples);
    return run->recorder ? recorder_add_samples(run->recorder, raw, chunk) : QCRX_OK;
}

static qcrx_status blame_option(const rx_run *run, const void *field, qcrx_status status)
{
    if (status == QCRX_OK)
        return QCRX_OK;
    return FAIL(status, "%s: %s", option_origin(run->call->options, field), qcrx_last_error());
}

static qcrx_status open_live_view(rx_run *run)
{
    const live_view_setup setup = {
        .address = run->settings->http,
        .station = &run->station,
        .input_name = run->settings->input,
        .format = run->input.options.format,
        .sample_rate_hz = run->input.options.signal.sample_rate_hz,
        .frequency_offset_hz = run->input.options.signal.frequency_offset_hz,
    };
    return blame_option(run, &run->settings->http, live_view_start(&run->view, &setup));
}

/* For a path that the command makes up. */
static qcrx_status check_path(void *context, const char *path)
{
    const rx_run *run = context;
    TRY(command_check_output(run->call, path));
    const char *other;
    for (size_t i = 0; (other = option_set_text(run->call->options, OPTION_OUTPUT, i)); i++)
        if (other != run->settings->output || !run->station.is_band)
            TRY(check_outputs_differ(path, other));
    return QCRX_OK;
}

static qcrx_status name_record_files(rx_run *run)
{
    if (run->station.is_band)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "a test vector holds one carrier, so give its `frequency-offset` in place "
                    "of `carriers`; 'qcrx play' saves a whole band");
    TRY(record_paths_for(&run->record_paths, run->settings->record, run->call->options));
    for (size_t file = 0; file < run->record_paths.n_written; file++)
        TRY(check_path(run, run->record_paths.of[file]));
    return QCRX_OK;
}

static qcrx_status open_recorder(rx_run *run)
{
    const rx_settings *settings = run->settings;
    TRY(blame_option(run, &settings->record, name_record_files(run)));
    const recorder_setup setup = {&run->record_paths, run->call->options, &settings->receiver.waveform,
                                  source_info(run->input.source)};
    return recorder_open(&run->recorder, &setup);
}

static sink_options payload_sink(const rx_run *run)
{
    return (sink_options){.endpoint = run->settings->output,
                          .stop = run->input.stop,
                          .log = run->call->log,
                          .abandon = run->station.abandon};
}

static bool joins_packets(const rx_run *run)
{
    return receiver_joins_packets(receiver_handle_pipeline(run->station.rx));
}

static qcrx_receiver_status get_carrier_status(void *of, size_t index)
{
    return station_get_carrier_status(of, index).receiver;
}

static qcrx_status open_band_outputs(rx_run *run)
{
    const receiver_options *options = &run->input.options;
    const band_outputs_setup setup = {
        .naming = {.pattern = run->settings->output,
                   .listed_offsets_hz = options->carriers.offsets_hz,
                   .n_listed = options->carriers.n_offsets,
                   .sample_rate_hz = options->signal.sample_rate_hz,
                   .check_path = check_path,
                   .context = run},
        .sink = payload_sink(run),
        .joins_packets = joins_packets(run),
        .is_live = source_is_network(run->input.source) || run->settings->realtime,
        .get_carrier_status = get_carrier_status,
        .context = &run->station,
    };
    return blame_option(run, &run->settings->output, band_outputs_create(&run->station.outputs, &setup));
}

/* Last, so that a mistake in any other option leaves their files alone. */
static qcrx_status open_outputs(rx_run *run)
{
    const rx_settings *settings = run->settings;
    sink_options sink = payload_sink(run);
    if (!run->station.is_band)
        TRY(packet_sink_open(&run->packets, &sink, joins_packets(run)));
    sink.endpoint = settings->summary;
    sink.is_text = true;
    sink.abandon = NULL;
    if (settings->summary)
        TRY(packet_sink_open(&run->summary, &sink, false));
    sink.endpoint = settings->status;
    sink.never_waits = true;
    if (settings->status)
        TRY(packet_sink_open(&run->status, &sink, false));
    return QCRX_OK;
}

static qcrx_status start(rx_run *run)
{
    if (run->settings->tempfail)
        use_tempfail_status();
    rx_settings *settings = run->settings;
    TRY(rx_input_open(&run->input, run->call, settings->input, &settings->receiver, &settings->context));
    TRY(choose_clock(&settings->receiver.waveform, run->call->options, source_is_network(run->input.source),
                     settings->record));
    TRY(rx_input_create_receiver(&run->input, &run->station));
    if (run->station.is_band)
        TRY(open_band_outputs(run));
    if (run->settings->http)
        TRY(open_live_view(run));
    if (run->settings->record)
        TRY(open_recorder(run));
    TRY(open_outputs(run));
    const rx_monitor_setup monitor = {&run->station, run->status, source_total_samples(run->input.source),
                                      run->call->log};
    return rx_monitor_start(&run->monitor, &monitor);
}

static double choose_pace_hz(const rx_run *run)
{
    if (!run->settings->realtime)
        return 0;
    if (!source_is_network(run->input.source))
        return run->input.options.signal.sample_rate_hz;
    log_line(&run->call->log, "`realtime` does nothing for %s: a live sender sets the pace",
             run->settings->input);
    return 0;
}

/* Returns whether a second signal left anything in the queues. */
static bool tell_what_was_abandoned(const rx_run *run)
{
    receiver_status left;
    receiver_get_status(receiver_handle_pipeline(run->station.rx), &left);
    if (!station_is_abandoned(&run->station) || left.n_samples_queued + left.n_frames_queued == 0)
        return false;
    log_line(&run->call->log, "abandoned %" PRIu64 " frames and %" PRIu64 " samples that were still queued%s",
             left.n_frames_queued, left.n_samples_queued,
             run->recorder ? ", so the recording is not made a test vector" : "");
    return true;
}

/* Whatever goes wrong, what was decoded is still delivered and accounted for. */
static void receive(rx_run *run, first_failure *failure)
{
    const intake_options intake = {.idle_exit_s = run->settings->idle_exit_s,
                                   .pace_hz = choose_pace_hz(run),
                                   .stop = run->input.stop,
                                   .observe = observe_samples,
                                   .context = run};
    log_decoder_choice(&run->call->log, &run->settings->context.decoder,
                       receiver_decoder(receiver_handle_pipeline(run->station.rx)));
    if (run->view)
        log_line(&run->call->log, "live view at %s", live_view_url(run->view));
    packet_pump *pump = NULL;
    if (succeeds(failure, packet_pump_start(&pump, &run->station, choose_output(run))))
        succeeds(failure, take_in_samples(&run->station, run->input.source, &intake));
    succeeds(failure, packet_pump_finish(pump));
    station_log_messages(&run->station, &run->call->log);
    if (run->station.is_band) {
        succeeds(failure, band_outputs_finish(run->station.outputs));
        tell_undelivered(&run->call->log, &run->station);
    }

    const station_status totals = station_get_status(&run->station);
    if (!tell_what_was_abandoned(run) && run->recorder)
        succeeds(failure, recorder_write_manifest(run->recorder, &totals.receiver));
    if (run->summary)
        succeeds(failure, write_status(run->summary, &run->station, true));
    if (!has_failed(failure) && progress_is_shown())
        tell_totals(&run->call->log, &run->station);
}

static qcrx_status run_rx(const invocation *call)
{
    rx_run run = {.call = call, .settings = call->settings};
    first_failure failure = {0};
    if (succeeds(&failure, start(&run)))
        receive(&run, &failure);
    succeeds(&failure, rx_monitor_stop(run.monitor));
    live_view_stop(run.view);
    if (!station_is_abandoned(&run.station)) /* It would wait for the batches in flight. */
        qcrx_receiver_destroy(run.station.rx);
    succeeds(&failure, recorder_close(run.recorder));
    source_close(run.input.source);
    band_outputs_destroy(run.station.outputs);
    succeeds(&failure, packet_sink_close(run.packets));
    succeeds(&failure, packet_sink_close(run.status));
    succeeds(&failure, packet_sink_close(run.summary));
    return report_failure(&failure);
}

const command rx_command = {
    .name = "rx",
    .summary = "Receive a signal: samples in, packets out",
    .usage = "[-c FILE.ini] --input SRC --output DST [options]",
    .description =
        "The modes of DVB-S2, DVB-S2X and Wi-Fi are read from each frame's header. Wi-Fi's packets are "
        "written as a pcap file. SigMF and WAV recordings bring their own format and sample rate.\n"
        "SIGINT or SIGTERM ends the run after every frame already received has been written. A second one "
        "abandons them.",
    .groups =
        (const option_group[]){
            {"Streams", stream_options, 0, "rx", NULL},
            RECEIVER_OPTION_GROUPS(offsetof(rx_settings, receiver)),
            {"Reports", report_options, 0, "rx", NULL},
            CONTEXT_OPTION_GROUPS(offsetof(rx_settings, context)),
            {0},
        },
    .settings_bytes = sizeof(rx_settings),
    .run = run_rx,
};
