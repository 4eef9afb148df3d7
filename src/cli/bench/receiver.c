/* qcrx bench --receiver: where the processor's time goes, stage by stage. */
#include <inttypes.h>

#include "base/arith.h"
#include "base/error.h"
#include "cli/bench/bench.h"
#include "cli/report.h"
#include "options/decoder_settings.h"
#include "station/status_report.h"

static const double DEFAULT_SECONDS = 2;

static const struct {
    const char *modcods;
    double esn0_db;
} defaults[] = {[BENCH_DVBS2] = {"8psk-3/4:pilots", 10}, [BENCH_WIFI] = {"vht20-7", 30}};

#define RECEIVER(member) FIELD(receiver_bench_options, member)

const option_spec receiver_bench_option_table[] = {
    {"waveform", OPTION_CHOICE, RECEIVER(waveform), .choices = CHOICES("dvbs2", "wifi"), .fallback = "dvbs2",
     .help = "For Wi-Fi, each sample counts as a symbol"},
    {"modcod", OPTION_TEXT, RECEIVER(modcods), .unit = "LIST",
     .help = "As for tx; unless told, 8psk-3/4:pilots or Wi-Fi's vht20-7"},
    {"frontend", OPTION_CHOICE, RECEIVER(frontend), .choices = CHOICES("auto", "liquid", "fast", "gpu"),
     .fallback = "fast", .help = "As for rx"},
    {0},
};

static const report_column columns[] = {
    {"stage", "stage", -8, 0, false},
    {"ns_per_symbol", "CPU ns/symbol", 13, 2, false},
    {"msymbols_per_cpu_s", "Msymbol/CPU-s", 13, 1, false},
    {"msymbols_per_s", "Msymbol/s", 9, 1, false},
    {"info_mbps", "info Mb/s", 9, 1, false},
    {"packets_sent", "packets sent", 12, 0, false},
    {"packets_right", "right", 9, 0, false},
    {0},
};

static json_t *stage_row(const receiver_bench_result *result, const char *stage, double cpu_s)
{
    return json_pack("{ss so so}", "stage", stage, "ns_per_symbol",
                     json_real_or_null(1e9 * cpu_s / result->n_symbols), "msymbols_per_cpu_s",
                     json_real_or_null(1e-6 * result->n_symbols / cpu_s));
}

static json_t *total_row(const receiver_bench_result *result)
{
    const qcrx_receiver_status *status = &result->status.receiver;
    json_t *row = stage_row(result, "total", result->cpu_s);
    json_object_set_new(row, "msymbols_per_s", json_real_or_null(1e-6 * result->n_symbols / status->seconds));
    json_object_set_new(row, "info_mbps",
                        json_real_or_null(1e-6 * (double)status->n_message_bits / status->seconds));
    json_object_update_new(row, json_pack("{sI sI sI}", "packets_sent", (json_int_t)result->n_packets_sent,
                                          "packets_right", (json_int_t)result->n_packets_right,
                                          "packets_wrong", (json_int_t)result->n_packets_wrong));
    json_object_update_new(row, status_json(&result->status, true));
    return row;
}

static qcrx_status report_stages(const receiver_bench_result *result, bool as_json, json_t *rows)
{
    const double *timed_s = result->stage_cpu_s;
    double rest_s = result->cpu_s - result->input_cpu_s;
    for (size_t i = 0; i < N_STAGES; i++)
        rest_s -= timed_s[i];
    const struct {
        const char *name;
        double cpu_s;
    } stages[] = {
        {"input", result->input_cpu_s + timed_s[STAGE_INPUT]},
        {"tune", timed_s[STAGE_TUNE]},
        {"front", timed_s[STAGE_FRONT]},
        {"track", timed_s[STAGE_TRACK]},
        {"demap", timed_s[STAGE_DEMAP]},
        {"decode", rest_s},
        {"check", timed_s[STAGE_CHECK]},
        {"deframe", timed_s[STAGE_DEFRAME]},
    };
    report table = {.columns = columns, .as_json = as_json, .kept = rows};
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        TRY(report_row(&table, stage_row(result, stages[i].name, stages[i].cpu_s)));
    return report_row(&table, total_row(result));
}

/* What the user left unsaid is as rx has it, and not as the decoder's benchmark does. */
static receiver_bench_options settle_options(const invocation *call)
{
    const bench_settings *settings = call->settings;
    receiver_bench_options options = settings->reception;
    options.decoder = settings->decoder;
    options.seconds = option_given(call->options, &settings->seconds) ? settings->seconds : DEFAULT_SECONDS;
    options.esn0_db = option_given(call->options, &settings->esn0_db) ? settings->esn0_db
                                                                      : defaults[options.waveform].esn0_db;
    if (!options.modcods)
        options.modcods = defaults[options.waveform].modcods;
    options.log = call->log;
    if (!option_given(call->options, &settings->decoder.algorithm))
        options.decoder.algorithm = QCRX_ALGORITHM_AUTO;
    if (!option_given(call->options, &settings->decoder.max_iterations))
        options.decoder.max_iterations = 0;
    return options;
}

qcrx_status bench_receiver(const invocation *call, json_t *rows)
{
    const bench_settings *settings = call->settings;
    const receiver_bench_options options = settle_options(call);
    if (options.waveform == BENCH_WIFI && options.frontend == FRONTEND_GPU)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "--frontend gpu is only for DVB-S2; Wi-Fi uses the card for LDPC alone");
    receiver_bench_result result;
    TRY(receiver_bench_run(&options, &result));
    const qcrx_receiver_status *totals = &result.status.receiver;
    const uint64_t n_good = totals->n_frames - totals->n_frames_failed;
    const bool loses_frames = totals->n_frames_failed > 0 || n_good == 0;
    const bool loses_packets = result.n_packets_wrong > 0 || result.n_packets_right != result.n_packets_sent;
    if (loses_frames || loses_packets)
        stop_on_signals(); /* A closed pipe must not hide it. */
    TRY(report_stages(&result, settings->json, rows));
    if (loses_frames)
        return FAIL(CHECK_FAILED, "only %" PRIu64 " of %" PRIu64 " frames were received: raise --esn0",
                    n_good, result.n_frames_sent);
    if (loses_packets)
        return FAIL(CHECK_FAILED,
                    "of %" PRIu64 " packets sent, %" PRIu64 " came right, and %" PRIu64
                    " damaged or out of turn",
                    result.n_packets_sent, result.n_packets_right, result.n_packets_wrong);
    return QCRX_OK;
}
