#include "cli/bench/decoder_report.h"

#include "base/error.h"
#include "options/decoder_settings.h"

static const report_column columns[] = {
    {"code", "code", .width = -22},
    {"rate", "rate", .width = 5, .n_decimals = 3},
    {"soft", "soft", .width = 4},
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

bench_report bench_report_start(const invocation *call, json_t *rows)
{
    const bench_settings *settings = call->settings;
    return (bench_report){call, {.columns = columns, .as_json = settings->json, .kept = rows}, false};
}

qcrx_status bench_report_decoder(bench_report *out, const qcrx_decoder *decoder)
{
    const bench_settings *settings = out->call->settings;
    const char *warning = qcrx_decoder_warning(decoder);
    if ((settings->table_driven || settings->built_in) && qcrx_decoder_backend(decoder) != QCRX_BACKEND_CUDA)
        return FAIL(QCRX_ERR_ARGUMENT, "%s times a GPU kernel, but the back end is cpu%s%s",
                    settings->built_in ? "--built-in" : "--table-driven", warning ? "; " : "",
                    warning ? warning : "");
    if (!out->results.has_rows)
        log_decoder_choice(&out->call->log, &settings->decoder, decoder);
    log_warning_once(&out->call->log, warning, &out->has_warned);
    return QCRX_OK;
}

static double frames_per_s(const bench_point *point)
{
    return (double)point->batch_frames / point->resident.latency_s;
}

static double frame_error_rate(const bench_point *point)
{
    return (double)point->resident.tally.n_frame_errors / (double)point->resident.tally.n_frames;
}

static json_t *gbps(double n_frames_per_s, double frame_bits)
{
    return json_real_or_null(1e-9 * n_frames_per_s * frame_bits);
}

static json_t *point_json(const bench_point *point, const qcrx_decoder_options *options)
{
    const qcrx_code *code = point->code;
    const error_tally *tally = &point->resident.tally;
    json_t *row = json_pack("{so sb so so sf ss so so}", "code", json_text_or_null(point->name), "mix", !code,
                            "k", code ? json_integer(code->k) : json_null(), "n_sent",
                            code ? json_integer(code->n_sent) : json_null(), "rate",
                            point->message_bits / point->sent_bits, "backend",
                            backend_name(qcrx_decoder_backend(point->decoder)), "device",
                            json_text_or_null(qcrx_decoder_device_name(point->decoder)), "kernel",
                            json_text_or_null(point->resident.kernel));
    json_object_set_new(row, "algorithm", json_string(algorithm_name(options->algorithm)));
    json_object_set_new(row, "schedule", json_string(schedule_name(options->schedule)));
    json_object_set_new(row, "soft", json_boolean(point->soft));
    json_object_set_new(row, "early_stop", json_boolean(!options->no_early_stop));
    json_object_set_new(row, "iterations", json_integer(options->max_iterations));
    json_object_set_new(row, "iterations_mean",
                        json_real((double)tally->n_iterations / (double)tally->n_frames));
    json_object_set_new(row, "batch", json_integer((json_int_t)point->batch_frames));
    json_object_set_new(row, "ebn0_db", json_real(point->ebn0_db));
    json_object_set_new(row, "frames", json_integer((json_int_t)tally->n_frames));
    json_object_set_new(row, "fer", json_real(frame_error_rate(point)));
    json_object_set_new(row, "info_gbps", gbps(frames_per_s(point), point->message_bits));
    json_object_set_new(row, "coded_gbps", gbps(frames_per_s(point), point->sent_bits));
    json_object_set_new(row, "info_gbps_host", gbps(point->host.frames_per_s, point->message_bits));
    json_object_set_new(row, "info_gbps_copy", gbps(point->host.copied_frames_per_s, point->message_bits));
    json_object_set_new(row, "latency_us", json_real(1e6 * point->resident.latency_s));
    json_object_set_new(row, "latency_p99_us", json_real(1e6 * point->resident.latency_p99_s));
    json_object_set_new(row, "edge_updates_per_s",
                        json_real_or_null(frames_per_s(point) * point->edge_updates));
    return row;
}

qcrx_status bench_report_point(bench_report *out, const bench_point *point)
{
    const bench_settings *settings = out->call->settings;
    log_warning_once(&out->call->log, qcrx_decoder_warning(point->decoder), &out->has_warned);
    const bool fails =
        frame_error_rate(point) >= BENCH_MAX_FER && !option_given(out->call->options, &settings->ebn0_db);
    if (fails)
        stop_on_signals(); /* A closed pipe must not hide it. */
    TRY(report_row(&out->results, point_json(point, &settings->decoder)));
    if (fails)
        return FAIL(CHECK_FAILED,
                    "%s: the frame error rate is %.2g even at %g dB; --ebn0 times it regardless", point->name,
                    frame_error_rate(point), point->ebn0_db);
    return QCRX_OK;
}
