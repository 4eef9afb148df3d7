/* qcrx bench, for the decoder: one code, the standard suite or every code, at one batch size or at each. */
#include "cli/bench.h"

#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "ldpc/edges.h"
#include "rx/decoder_settings.h"
#include "sim/bench.h"

enum { BATCH_SWEEP_FACTOR = 4 };

static const code_settings suite[] = {
    {.name = "wifi-1944-1/2"},
    {.name = "wimax-2304-1/2"},
    {.name = "nr-bg1-384"},
    {.name = "nr-bg1-384", .options.n_block_rows = 24},
    {.name = "nr-bg1-384", .options.n_block_rows = 13},
    {.name = "nr-bg1-384", .options.n_block_rows = 4},
    {.name = "nr-bg2-384"},
    {.name = "nr-bg1-96"},
    {.name = "nr-bg2-64"},
    {.name = "dvbs2-64800-1/2"},
};

static const report_column columns[] = {
    {"code", "code", .width = -22},
    {"rate", "rate", .width = 5, .n_decimals = 3},
    {"batch", "batch", .width = 7},
    {"info_gbps", "info Gb/s", .width = 9, .n_decimals = 3},
    {"info_gbps_host", "from host", .width = 9, .n_decimals = 3},
    {"info_gbps_copy", "copy cap", .width = 8, .n_decimals = 1},
    {"latency_us", "median us", .width = 9, .n_decimals = 1},
    {"latency_p99_us", "99% us", .width = 9, .n_decimals = 1},
    {"edge_updates_per_s", "edges/s", .width = 8, .n_decimals = 2, .scientific = true},
    {"ebn0_db", "Eb/N0", .width = 5, .n_decimals = 2},
    {"fer", "FER", .width = 7, .n_decimals = 1, .scientific = true},
    {"iterations_mean", "iter", .width = 5, .n_decimals = 1},
    {"kernel", "kernel", .width = 0},
    {0},
};

typedef struct {
    const invocation *call;
    const bench_settings *settings;
    const atomic_bool *stop;
    plot *figure;
    report results;
    decoder_rig rig;
    double ebn0_db;
} bench_run;

typedef struct {
    size_t batch_frames;
    bench_timing resident;
    bench_host_rates host;
    double frames_per_s, fer, iterations_mean, edge_updates_per_s;
} bench_point;

static json_t *gbps(double frames_per_s, size_t frame_bits)
{
    return json_real_or_null(1e-9 * frames_per_s * (double)frame_bits);
}

static json_t *point_json(const bench_run *run, const bench_point *point)
{
    const qcrx_code *code = run->rig.code;
    const qcrx_decoder_options *options = &run->settings->decoder;
    json_t *row =
        json_pack("{so sI sI sf ss so so}", "code", json_text_or_null(code->name), "k", (json_int_t)code->k,
                  "n_sent", (json_int_t)code->n_sent, "rate", (double)code->k / code->n_sent, "backend",
                  backend_name(qcrx_decoder_backend(run->rig.decoder)), "device",
                  json_text_or_null(qcrx_decoder_device_name(run->rig.decoder)), "kernel",
                  json_text_or_null(point->resident.kernel));
    json_object_set_new(row, "algorithm", json_string(algorithm_name(options->algorithm)));
    json_object_set_new(row, "schedule", json_string(schedule_name(options->schedule)));
    json_object_set_new(row, "early_stop", json_boolean(!options->no_early_stop));
    json_object_set_new(row, "iterations", json_integer(options->max_iterations));
    json_object_set_new(row, "iterations_mean", json_real(point->iterations_mean));
    json_object_set_new(row, "batch", json_integer((json_int_t)point->batch_frames));
    json_object_set_new(row, "ebn0_db", json_real(run->ebn0_db));
    json_object_set_new(row, "frames", json_integer((json_int_t)point->resident.tally.n_frames));
    json_object_set_new(row, "fer", json_real(point->fer));
    json_object_set_new(row, "info_gbps", gbps(point->frames_per_s, code->k));
    json_object_set_new(row, "coded_gbps", gbps(point->frames_per_s, code->n_sent));
    json_object_set_new(row, "info_gbps_host", gbps(point->host.frames_per_s, code->k));
    json_object_set_new(row, "info_gbps_copy", gbps(point->host.copied_frames_per_s, code->k));
    json_object_set_new(row, "latency_us", json_real(1e6 * point->resident.latency_s));
    json_object_set_new(row, "latency_p99_us", json_real(1e6 * point->resident.latency_p99_s));
    json_object_set_new(row, "edge_updates_per_s", json_real_or_null(point->edge_updates_per_s));
    return row;
}

static void describe_figure(const bench_run *run)
{
    const qcrx_decoder_options *options = &run->settings->decoder;
    plot *figure = run->figure;
    snprintf(figure->title, sizeof figure->title, "LDPC decoding on %s",
             qcrx_decoder_device_name(run->rig.decoder));
    snprintf(figure->subtitle, sizeof figure->subtitle, "%s %s, %s%u iterations, data resident",
             schedule_name(options->schedule), algorithm_name(options->algorithm),
             options->no_early_stop ? "" : "at most ", options->max_iterations);
    if (run->settings->sweep == SWEEP_CODES) {
        figure->style = PLOT_POINTS;
        figure->x = (plot_axis){"Edges of the code's graph", true};
        figure->y = (plot_axis){"Billions of edge updates a second", false};
    } else if (run->settings->sweep == SWEEP_BATCH) {
        figure->x = (plot_axis){"Median latency of a batch (microseconds)", true};
        figure->y = (plot_axis){"Information Gb/s", true};
    } else {
        figure->style = PLOT_BARS;
        figure->x = (plot_axis){"Information Gb/s", false};
    }
}

static qcrx_status plot_result(const bench_run *run, const bench_point *point)
{
    const qcrx_code *code = run->rig.code;
    char series[PLOT_TEXT_BYTES + LDPC_NAME_BYTES];
    if (run->settings->sweep == SWEEP_CODES) {
        snprintf(series, sizeof series, "%.*s", (int)strcspn(code->name, "-"), code->name);
        return plot_add(run->figure, series,
                        (plot_point){.x = ldpc_count_edges(code), .y = 1e-9 * point->edge_updates_per_s});
    }
    const double info_gbps = 1e-9 * point->frames_per_s * code->k;
    snprintf(series, sizeof series, "%s, R %.2f", code->name, (double)code->k / code->n_sent);
    if (run->settings->sweep == SWEEP_BATCH)
        return plot_add(run->figure, series,
                        (plot_point){.x = 1e6 * point->resident.latency_s, .y = info_gbps});
    return plot_add(run->figure, series, (plot_point){.x = info_gbps});
}

static qcrx_status time_batch(bench_run *run, size_t batch_frames)
{
    const bench_settings *settings = run->settings;
    bench_point point = {.batch_frames = batch_frames, .host = {NAN, NAN}};
    show_progress("%s: timing batches of %zu", run->rig.code->name, batch_frames);
    TRY(bench_resident(&run->rig, batch_frames, settings->seconds, &point.resident));
    if (settings->sweep != SWEEP_CODES)
        TRY(bench_host_to_host(&run->rig, batch_frames, settings->seconds, &point.host));

    const error_tally *tally = &point.resident.tally;
    point.frames_per_s = (double)batch_frames / point.resident.latency_s;
    point.fer = (double)tally->n_frame_errors / (double)tally->n_frames;
    point.iterations_mean = (double)tally->n_iterations / (double)tally->n_frames;
    point.edge_updates_per_s = point.frames_per_s * point.iterations_mean * ldpc_count_edges(run->rig.code);
    TRY(plot_result(run, &point));
    TRY(report_row(&run->results, point_json(run, &point)));
    if (point.fer >= BENCH_MAX_FER && !option_given(run->call->options, &settings->ebn0_db))
        return FAIL(CHECK_FAILED,
                    "%s: the frame error rate is %.2g even at %g dB; --ebn0 times it regardless",
                    run->rig.code->name, point.fer, run->ebn0_db);
    return QCRX_OK;
}

static qcrx_status time_rig(bench_run *run)
{
    const bench_settings *settings = run->settings;
    if (settings->table_driven && qcrx_decoder_backend(run->rig.decoder) != QCRX_BACKEND_CUDA)
        return FAIL(QCRX_ERR_ARGUMENT, "--table-driven times a GPU kernel, but the back end is cpu");
    if (!run->results.has_rows) {
        describe_figure(run);
        log_decoder_choice(&run->call->log, &settings->decoder, run->rig.decoder);
    }
    run->ebn0_db = settings->ebn0_db;
    TRY(option_given(run->call->options, &settings->ebn0_db)
            ? bench_load(&run->rig, run->ebn0_db)
            : bench_load_past_waterfall(&run->rig, &run->ebn0_db));

    const size_t largest = settings->batch_frames ? settings->batch_frames : run->rig.fill_frames;
    for (size_t size = 1; settings->sweep == SWEEP_BATCH && size < largest && !*run->stop;
         size *= BATCH_SWEEP_FACTOR)
        TRY(time_batch(run, size));
    return *run->stop ? QCRX_OK : time_batch(run, largest);
}

static qcrx_status time_code(bench_run *run, const code_settings *which)
{
    const bench_settings *settings = run->settings;
    const rig_options options = {
        .decoder = settings->decoder,
        .kernel = settings->table_driven ? LDPC_KERNEL_TABLE_DRIVEN : LDPC_KERNEL_BEST,
        .batch_frames = settings->batch_frames,
        .exceed_cache = true,
    };
    qcrx_code *code;
    TRY(code_settings_open(&code, which));
    show_progress("%s: making frames", code->name);
    qcrx_status status = rig_open(&run->rig, code, &options);
    if (status == QCRX_OK)
        status = time_rig(run);
    rig_close(&run->rig);
    qcrx_code_close(code);
    return status;
}

static qcrx_status time_builtin_codes(bench_run *run, const char *prefix)
{
    for (size_t i = 0; qcrx_code_builtin_name(i) && !*run->stop; i++) {
        const code_settings which = {qcrx_code_builtin_name(i), run->settings->code.options};
        if (strncasecmp(which.name, prefix, strlen(prefix)) == 0)
            TRY(time_code(run, &which));
    }
    if (!run->results.has_rows && !*run->stop)
        return FAIL(QCRX_ERR_ARGUMENT, "no built-in code's name starts with \"%s\"", prefix);
    return QCRX_OK;
}

qcrx_status bench_decoder(const invocation *call, plot *figure)
{
    const bench_settings *settings = call->settings;
    static const atomic_bool never; /* With no plot to finish, a signal may end the program at once. */
    const atomic_bool *stop = settings->plot_path ? stop_on_signals() : &never;
    bench_run run = {call, settings, stop, figure, .results = {columns, settings->json, false}};
    if (settings->sweep == SWEEP_CODES)
        return time_builtin_codes(&run, settings->code.name ? settings->code.name : "");
    if (settings->code.name || code_settings_shape_given(&settings->code))
        return time_code(&run, &settings->code);
    for (size_t i = 0; i < COUNT_OF(suite) && !*run.stop; i++)
        TRY(time_code(&run, &suite[i]));
    return QCRX_OK;
}
