/* qcrx scan: lists the carriers in a band, by receiving them all and throwing the packets away. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/clock.h"
#include "cli/rx_input.h"
#include "cli/scan_plot.h"
#include "cli/scan_table.h"
#include "cli/terminal.h"
#include "rx/dvbs2/options.h"
#include "station/intake.h"
#include "station/packet_pump.h"

/* A live scan holds several frames of the slowest carriers: one of 25 kbaud takes 1.3 s. */
static const double live_scan_s = 10, recording_scan_s = 60, network_idle_exit_s = 3;
static const double progress_every_s = 0.25;

typedef struct {
    const char *input, *plot_path;
    double seconds, idle_exit_s;
    bool json;
    receiver_settings receiver;
    context_settings context;
} scan_settings;

static const option_spec input_options[] = {
    {"input", OPTION_INPUT, FIELD(scan_settings, input), .unit = "SRC", .required = true, .help = INPUT_HELP},
    {"idle-exit", OPTION_REAL, FIELD(scan_settings, idle_exit_s), .unit = "SECONDS", .min = 1e-3, .max = 1e9,
     .help = "Finish when no sample has come for this long, once there has been one; 3 s for a socket"},
    {0},
};

static const option_spec scan_options[] = {
    {"seconds", OPTION_REAL, FIELD(scan_settings, seconds), .unit = "S", .min = 1e-6, .max = 1e9,
     .allows_auto = true, .fallback = "auto",
     .help = "How much of the signal to scan; auto is up to 60 s of a file, and 10 s of anything else"},
    {"json", OPTION_SWITCH, FIELD(scan_settings, json), .help = "Print a line of JSON for each carrier"},
    {"plot", OPTION_OUTPUT, FIELD(scan_settings, plot_path), .unit = "FILE.svg",
     .help = "Also draw the spectrum, with each carrier labelled"},
    {0},
};

typedef struct {
    const invocation *call;
    scan_settings *settings;
    rx_input input;
    recording_info recording; /* With the sample rate in use. */
    station station;
    scan_findings findings;
    scan_plot *plot; /* May be NULL. */
    uint64_t max_samples;
    double next_progress_s;
} scan_run;

/* All of them, unless the user has named some, in either of rx's ways. */
static void choose_carriers(receiver_settings *settings)
{
    double *offset_hz = &settings->waveform.options.frequency_offset_hz;
    if (takes_several(&settings->carriers))
        return;
    settings->carriers = *offset_hz != 0 ? (carrier_selection){CARRIERS_LISTED, 1, {*offset_hz}}
                                         : (carrier_selection){.choice = CARRIERS_ALL};
    *offset_hz = 0;
    settings->waveform.seeks_carrier = false;
}

/* BBFRAMEs come from every good frame, whatever it carries. */
static void take_every_frame(const scan_run *run)
{
    waveform_settings *chosen = &run->settings->receiver.waveform;
    dvbs2_options *dvbs2 = chosen_waveform(chosen) == &dvbs2_kind ? chosen->selection.settings : NULL;
    if (dvbs2 && !option_given(run->call->options, &dvbs2->payload))
        dvbs2->payload = DVBS2_PAYLOAD_BBFRAME;
}

static uint64_t choose_length_samples(const scan_run *run)
{
    const uint64_t n_in_file = source_total_samples(run->input.source);
    const double usual_s = n_in_file > 0 ? recording_scan_s : live_scan_s;
    const double seconds = run->settings->seconds > 0 ? run->settings->seconds : usual_s;
    return (uint64_t)fmin(ceil(seconds * run->recording.sample_rate_hz), (double)INT64_MAX / 2);
}

static qcrx_status start(scan_run *run)
{
    scan_settings *settings = run->settings;
    choose_carriers(&settings->receiver);
    take_every_frame(run);
    TRY(rx_input_open(&run->input, run->call, settings->input, &settings->receiver, &settings->context));
    run->recording = *source_info(run->input.source);
    run->recording.sample_rate_hz = run->input.options.signal.sample_rate_hz;
    run->max_samples = choose_length_samples(run);
    if (settings->plot_path)
        TRY(scan_plot_create(&run->plot, settings->plot_path, &run->recording, run->input.options.format));
    return rx_input_create_receiver(&run->input, &run->station);
}

/* The table says what the carriers' own messages would. */
static void pass_on_messages(const scan_run *run)
{
    for (char line[QCRX_MESSAGE_BYTES];
         qcrx_receiver_next_message(run->station.rx, line, sizeof line) == QCRX_OK;)
        if (strncmp(line, "carrier ", strlen("carrier ")) != 0)
            log_line(&run->call->log, "%s", line);
}

static qcrx_status observe_samples(void *context, const void *raw, const source_chunk *chunk)
{
    scan_run *run = context;
    if (run->plot)
        scan_plot_add_samples(run->plot, raw, chunk->n_samples);
    if (clock_now_s() < run->next_progress_s)
        return QCRX_OK;
    run->next_progress_s = clock_now_s() + progress_every_s;
    const qcrx_receiver_status status = station_get_status(&run->station).receiver;
    const uint64_t n_in_file = source_total_samples(run->input.source);
    const uint64_t n_wanted = n_in_file > 0 ? MIN(n_in_file, run->max_samples) : run->max_samples;
    show_progress("%3.0f%%  %" PRIu32 " carriers so far", 100 * (double)status.n_samples / (double)n_wanted,
                  status.n_carriers);
    return QCRX_OK;
}

static qcrx_status receive(scan_run *run)
{
    const bool may_fall_silent = source_is_network(run->input.source) && run->settings->idle_exit_s == 0;
    const intake_options intake = {.idle_exit_s =
                                       may_fall_silent ? network_idle_exit_s : run->settings->idle_exit_s,
                                   .max_samples = run->max_samples,
                                   .stop = run->input.stop,
                                   .observe = observe_samples,
                                   .context = run};
    const packet_output output = {.write = scan_findings_note_packet, .context = &run->findings};
    first_failure failure = {0};
    packet_pump *pump = NULL;
    if (succeeds(&failure, packet_pump_start(&pump, &run->station, output)))
        succeeds(&failure, take_in_samples(&run->station, run->input.source, &intake));
    succeeds(&failure, packet_pump_finish(pump));
    pass_on_messages(run);
    return report_failure(&failure);
}

static qcrx_status report_findings(scan_run *run)
{
    const qcrx_receiver_status band = station_get_status(&run->station).receiver;
    const uint64_t n_in_file = source_total_samples(run->input.source);
    const double scanned_s = (double)band.n_samples / run->recording.sample_rate_hz;
    const logger *log = &run->call->log;
    TRY(scan_findings_finish(&run->findings, run->recording.sample_rate_hz));
    TRY(print_findings(&run->findings, &run->recording, band.n_samples, run->settings->json));
    if (run->findings.n_carriers == 0)
        log_line(log, "no carrier in %.3g s of samples", scanned_s);
    if (band.n_samples < n_in_file && (run->settings->seconds == 0 || band.n_samples < run->max_samples))
        log_line(log, "scanned the first %.3g s of %.0f; `seconds` sets how much", scanned_s,
                 ceil((double)n_in_file / run->recording.sample_rate_hz));
    return run->plot ? scan_plot_write(run->plot, &run->findings, run->settings->input) : QCRX_OK;
}

/* What was found before a failure is still listed. */
static qcrx_status run_scan(const invocation *call)
{
    scan_run run = {.call = call, .settings = call->settings, .findings.from = &run.station};
    first_failure failure = {0};
    if (succeeds(&failure, start(&run))) {
        succeeds(&failure, receive(&run));
        succeeds(&failure, report_findings(&run));
    }
    scan_plot_destroy(run.plot);
    scan_findings_free(&run.findings);
    if (!station_is_abandoned(&run.station)) /* It would wait for the batches in flight. */
        qcrx_receiver_destroy(run.station.rx);
    source_close(run.input.source);
    return report_failure(&failure);
}

extern const command rx_command;

const command scan_command = {
    .name = "scan",
    .summary = "List the carriers in a recording or a live input",
    .usage = "[-c FILE.ini] --input SRC [--json] [--plot FILE.svg] [options]",
    .description =
        "Each carrier is listed with its offset, symbol rate, roll-off, Es/N0, modes and margin, and "
        "with the number n that 'qcrx rx --carriers all' gives it. One that never locks is not ours "
        "to receive, and has only what the spectrum shows. Wi-Fi comes in bursts, and cannot be scanned.\n"
        "SIGINT or SIGTERM ends the scan early, and lists what it has found.",
    .groups =
        (const option_group[]){
            {"Scan", scan_options, 0, NULL, NULL},
            {"Input", input_options, 0, "rx", NULL},
            RECEIVER_OPTION_GROUPS(offsetof(scan_settings, receiver)),
            CONTEXT_OPTION_GROUPS(offsetof(scan_settings, context)),
            {0},
        },
    .shares_ini_with = &rx_command,
    .settings_bytes = sizeof(scan_settings),
    .run = run_scan,
};
