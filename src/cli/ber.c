/* qcrx ber: error rates against Eb/N0 or Es/N0. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/ber_table.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "measure/ber/pool.h"
#include "measure/results/ber_results.h"
#include "measure/results/saved_rows.h"

static const double progress_period_s = 0.2, logged_progress_period_s = 10;

typedef struct {
    ber_settings study;
    ber_outputs outputs;
} ber_command_settings;

#define OUTPUT(member) FIELD(ber_command_settings, outputs.member)

static const option_spec output_options[] = {
    {"json", OPTION_SWITCH, OUTPUT(json), .help = "Print one JSON object a point, with all its settings"},
    {"csv", OPTION_OUTPUT, OUTPUT(csv_path), .unit = "FILE",
     .help = "Also write those as CSV; - prints them in place of the table"},
    {"plot", OPTION_OUTPUT, OUTPUT(plot_path), .unit = "FILE.svg", .help = "Also draw the curves"},
    {0},
};

static const option_group groups[] = {
    {"Results", output_options, 0, NULL, NULL},
    SWEEP_OPTION_GROUP,
    CURVE_OPTION_GROUPS,
    {0},
};
enum { FIRST_SWEEP_GROUP = 1, FIRST_CURVE_GROUP = 2 };

/* Where the current point stood when this run came to it, and when the user last heard of it. */
typedef struct {
    const ber_point *point;
    uint64_t first_frame;
    double start_s, told_s;
} point_progress;

typedef struct {
    const invocation *call;
    ber_plan plan;
    ber_sweep *sweep;
    ber_pool *pool;
    ber_table table;
    point_progress progress;
    size_t n_complete;
    bool has_warned;
} ber_run;

static void tell_progress(ber_run *run)
{
    uint32_t index;
    const ber_curve *curve = ber_sweep_current_point(run->sweep, &index);
    const error_tally *tally = &curve->points[index].tally;
    point_progress *progress = &run->progress;
    const double now_s = clock_now_s();
    if (progress->point != &curve->points[index])
        *progress = (point_progress){&curve->points[index], tally->n_frames, now_s, now_s};
    if (now_s < progress->told_s + (progress_is_shown() ? progress_period_s : logged_progress_period_s) ||
        tally->n_frames == progress->first_frame)
        return;
    progress->told_s = now_s;

    const ber_limits *limits = &run->plan.sweep.limits;
    const double n_frames = (double)tally->n_frames;
    const double frames_per_s = (n_frames - (double)progress->first_frame) / (now_s - progress->start_s);
    const double done =
        fmax(n_frames / (double)limits->max_frames,
             limits->max_frame_errors ? (double)tally->n_frame_errors / (double)limits->max_frame_errors : 0);
    const char *label = ber_table_label(&run->table, curve->index);
    char line[2 * PLOT_TEXT_BYTES];
    snprintf(line, sizeof line,
             "%s%s%g dB: %" PRIu64 " errors in %" PRIu64 " frames, %.0f Mb/s, about %.0f s to go", label,
             *label ? ", " : "", ber_plan_points(&run->plan)->db[index], tally->n_frame_errors,
             tally->n_frames, 1e-6 * frames_per_s * curve->facts.link.n_message_bits,
             n_frames * (1 / done - 1) / frames_per_s);
    if (progress_is_shown())
        show_progress("%s", line);
    else
        log_line(&run->call->log, "%s", line);
}

static qcrx_status report_rows(ber_run *run, bool even_unfinished)
{
    log_warning_once(&run->call->log, ber_sweep_warning(run->sweep), &run->has_warned);
    for (record row; ber_sweep_next_row(run->sweep, even_unfinished, &row);) {
        run->n_complete += record_find(&row, "complete")->count;
        TRY(ber_table_row(&run->table, row_from_record(&row), record_find(&row, "curve")->count));
    }
    return QCRX_OK;
}

static void introduce_sweep(const ber_run *run)
{
    const ber_plan *plan = &run->plan;
    const curve_facts *first = &ber_sweep_curve(run->sweep, 0)->facts;
    if (plan->curves[0].decoder.backend == QCRX_BACKEND_AUTO)
        log_backend_choice(&run->call->log, first->link.decoder.backend, first->device_name);
    const ber_command_settings *settings = run->call->settings;
    if (option_was_repeated(run->call->options, &settings->study.curve.link.code.name))
        log_line(&run->call->log, "only the last `code` counts; to compare codes, put commas between them");
    uint64_t n_frames = 0;
    for (uint32_t i = 0; i < plan->n_curves; i++)
        for (uint32_t j = 0; j < ber_plan_points(plan)->n_points; j++)
            n_frames += ber_sweep_curve(run->sweep, i)->points[j].tally.n_frames;
    if (n_frames > 0)
        log_line(&run->call->log, "going on from the %" PRIu64 " frames in %s", n_frames,
                 plan->sweep.checkpoint_path);
}

static qcrx_status open_table(ber_run *run)
{
    const ber_command_settings *settings = run->call->settings;
    json_t *curves = json_array();
    int failed = 0;
    for (uint32_t i = 0; i < run->plan.n_curves; i++)
        failed |=
            json_array_append_new(curves, row_from_record(&ber_sweep_curve(run->sweep, i)->facts.settings));
    const qcrx_status status =
        failed ? FAIL_OUT_OF_MEMORY() : ber_table_open(&run->table, &settings->outputs, curves);
    json_decref(curves);
    return status;
}

static qcrx_status start_sweep(ber_run *run)
{
    const invocation *call = run->call;
    ber_settings *settings = &((ber_command_settings *)call->settings)->study;
    TRY(ber_plan_add(&run->plan, settings, call->options));
    say_when_cut_short(EXIT_SUCCESS, "the sweep is unfinished: it was stopped before its first point");
    TRY(ber_sweep_create(&run->sweep, &run->plan));
    TRY(ber_pool_create(&run->pool, &run->plan, &call->log));
    while (!ber_sweep_has_started(run->sweep))
        TRY(ber_pool_advance(run->pool, run->sweep));
    TRY(open_table(run));
    introduce_sweep(run);
    return QCRX_OK;
}

static qcrx_status run_sweep(ber_run *run)
{
    TRY(start_sweep(run));
    const atomic_bool *stop = stop_on_signals();
    TRY(report_rows(run, false)); /* Those of a checkpoint. */
    while (!ber_sweep_is_done(run->sweep) && !*stop) {
        tell_progress(run);
        TRY(ber_pool_advance(run->pool, run->sweep));
        TRY(report_rows(run, false));
    }
    TRY(ber_pool_drain(run->pool, run->sweep));
    TRY(ber_sweep_save(run->sweep));
    TRY(report_rows(run, true));
    if (!ber_sweep_is_done(run->sweep))
        log_line(&run->call->log, "the sweep is unfinished: it was stopped with %zu of %u points complete",
                 run->n_complete, run->plan.n_curves * ber_plan_points(&run->plan)->n_points);
    return ber_table_finish(&run->table);
}

static qcrx_status measure(const invocation *call)
{
    ber_run *run = calloc(1, sizeof *run);
    if (!run)
        return FAIL_OUT_OF_MEMORY();
    run->call = call;
    const qcrx_status status = run_sweep(run);
    ber_pool_destroy(run->pool);
    ber_sweep_destroy(run->sweep);
    ber_table_close(&run->table);
    free(run);
    return status;
}

static qcrx_status show_rows(ber_table *table, json_t *rows, const invocation *call)
{
    const ber_command_settings *settings = call->settings;
    TRY(saved_rows_read(rows, call->operands, call->n_operands));
    TRY(ber_check_rows(rows));
    TRY(ber_table_open(table, &settings->outputs, rows));
    for (size_t i = 0; i < json_array_size(rows); i++)
        TRY(ber_table_row(table, json_deep_copy(json_array_get(rows, i)), i));
    return ber_table_finish(table);
}

static qcrx_status show_saved_results(const invocation *call)
{
    char reason[ERROR_MESSAGE_BYTES / 2];
    snprintf(reason, sizeof reason, "is for a new sweep, but '%.200s' names saved results",
             call->operands[0]);
    TRY(option_refuse_groups(call->options, groups + FIRST_SWEEP_GROUP, reason));
    stop_on_signals(); /* A closed pipe must not cost the plot. */
    ber_table table = {0};
    json_t *rows = json_array();
    const qcrx_status status = rows ? show_rows(&table, rows, call) : FAIL_OUT_OF_MEMORY();
    ber_table_close(&table);
    json_decref(rows);
    return status;
}

static qcrx_status run_ber(const invocation *call)
{
    const ber_command_settings *settings = call->settings;
    TRY(ber_outputs_check(&settings->outputs));
    return call->n_operands > 0 ? show_saved_results(call) : measure(call);
}

const command ber_command = {
    .name = "ber",
    .summary = "Measure error rates, or compare saved ones",
    .usage = "(--code CODE --ebn0 POINTS | --mcs INDEX --prbs N --esn0 POINTS | SAVED...) [options]",
    .description =
        "Random messages are encoded, sent through a channel, decoded and compared; on a GPU, all on the "
        "card. The same seed and back end give the same counts. Ctrl-C prints the point so far and draws "
        "the plot.\n"
        "Options of the code, the link and the decoder take lists, as in --code wifi-648-1/2,wifi-1944-1/2 "
        "--algorithm min-sum,spa. Each combination is a curve.\n"
        "Given files that --json or --csv wrote, it shows those in one table and one plot instead.",
    .max_operands = SIZE_MAX,
    .groups = groups,
    .listed_groups = groups + FIRST_CURVE_GROUP,
    .settings_bytes = sizeof(ber_command_settings),
    .run = run_ber,
};
