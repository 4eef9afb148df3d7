#include "measure/results/bench_results.h"

#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "options/options.h"

/* What a kind of benchmark draws: for each row, a bar with the text of one key and the number of another. */
typedef struct {
    const char *name_key, *value_key;
    const char *title, *value_label;
} bench_kind;

enum { KIND_RECEIVER, KIND_SLOTS, KIND_DECODER, N_KINDS };

static const bench_kind kinds[N_KINDS] = {
    {"stage", "ns_per_symbol", "Receiver, stage by stage", "CPU ns a symbol"},
    {"slot", "latency_us", "5G NR slots", "Median latency (microseconds)"},
    {"code", "info_gbps", "LDPC decoding of resident data", "Information Gb/s"},
};

static size_t kind_of(const json_t *row)
{
    size_t kind = 0;
    while (kind < N_KINDS &&
           !(*row_text(row, kinds[kind].name_key) && json_object_get(row, kinds[kind].value_key)))
        kind++;
    return kind;
}

static qcrx_status check_rows(const json_t *rows)
{
    const json_t *first = json_array_get(rows, 0);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (kind_of(row) == N_KINDS)
            return FAIL(QCRX_ERR_INPUT,
                        "%s is not from qcrx bench of the decoder, of slots or of the receiver",
                        row_text(row, "file"));
        if (kind_of(row) != kind_of(first))
            return FAIL(QCRX_ERR_INPUT, "%s and %s hold different kinds of benchmark, which share no plot",
                        row_text(first, "file"), row_text(row, "file"));
    }
    return QCRX_OK;
}

static bool only_batch_differs(const json_t *a, const json_t *b)
{
    for (const char *const *key = CHOICES("code", "rate", "soft", "device", "file"); *key; key++)
        if (json_object_get(a, *key) && !values_equal(json_object_get(a, *key), json_object_get(b, *key)))
            return false;
    return row_number(a, "batch") != row_number(b, "batch");
}

/* Only a sweep of codes leaves out the rate from the host for a code with no soft output. */
bench_sweep bench_sweep_of(const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (only_batch_differs(row, json_array_get(rows, i + 1)))
            return SWEEP_BATCH;
        if (json_is_null(json_object_get(row, "info_gbps_host")) &&
            json_is_false(json_object_get(row, "mix")) && json_is_false(json_object_get(row, "soft")))
            return SWEEP_CODES;
    }
    return SWEEP_NONE;
}

static void describe_figure(plot *figure, const json_t *rows, size_t kind, bench_sweep sweep)
{
    const char *device = json_string_value(rows_common_value(rows, "device"));
    snprintf(figure->title, sizeof figure->title, "%s%s%s", kinds[kind].title, device ? " on " : "",
             device ? device : "");
    for (const char *const *key = CHOICES("schedule", "algorithm", "iterations", "early_stop"); *key; key++)
        label_add(figure->subtitle, *key, rows_common_value(rows, *key));
    if (sweep == SWEEP_CODES) {
        figure->style = PLOT_POINTS;
        figure->x = (plot_axis){"Edges of the code's graph", true};
        figure->y = (plot_axis){"Billions of edge updates a second", false};
    } else if (sweep == SWEEP_BATCH) {
        figure->x = (plot_axis){"Median latency of a batch (microseconds)", true};
        figure->y = (plot_axis){"Information Gb/s", true};
    } else {
        figure->style = PLOT_BARS;
        figure->x = (plot_axis){kinds[kind].value_label, false};
    }
}

static qcrx_status add_to_family(plot *figure, const json_t *row, const char *source)
{
    const char *code = row_text(row, "code");
    char family[PLOT_TEXT_BYTES];
    snprintf(family, sizeof family, "%.*s", (int)strcspn(code, "-"), code);
    const double updates_per_s = row_number(row, "edge_updates_per_s");
    const double frames_per_s = 1e6 * row_number(row, "batch") / row_number(row, "latency_us");
    const double n_edges = updates_per_s / (frames_per_s * row_number(row, "iterations_mean"));
    return plot_add(figure, family, source, (plot_point){.x = n_edges, .y = 1e-9 * updates_per_s});
}

static qcrx_status add_row(plot *figure, const json_t *row, bench_sweep sweep, const char *source)
{
    const size_t kind = kind_of(row);
    const char *subject = row_text(row, kinds[kind].name_key);
    const double value = row_number(row, kinds[kind].value_key);
    if (sweep == SWEEP_CODES)
        return add_to_family(figure, row, source);
    if (kind == KIND_RECEIVER && strcmp(subject, "total") == 0)
        return QCRX_OK;
    char name[PLOT_TEXT_BYTES];
    if (kind == KIND_DECODER && !isnan(row_number(row, "rate")))
        snprintf(name, sizeof name, "%.200s, R %.2f", subject, row_number(row, "rate"));
    else
        snprintf(name, sizeof name, "%s", subject);
    label_add(name, "soft", json_object_get(row, "soft"));
    return plot_add(figure, name, source,
                    sweep == SWEEP_BATCH ? (plot_point){.x = row_number(row, "latency_us"), .y = value}
                                         : (plot_point){.x = value});
}

qcrx_status bench_plot_rows(const json_t *rows, bench_sweep sweep, const char *path)
{
    TRY(check_rows(rows));
    const size_t kind = json_array_size(rows) ? kind_of(json_array_get(rows, 0)) : KIND_DECODER;
    if (kind != KIND_DECODER)
        sweep = SWEEP_NONE;
    plot figure = {0};
    describe_figure(&figure, rows, kind, sweep);
    json_t *sources = rows_label(rows, CHOICES("device", "schedule", "algorithm", "iterations", "file"));
    qcrx_status status = sources ? QCRX_OK : FAIL_OUT_OF_MEMORY();
    for (size_t i = 0; i < json_array_size(rows) && status == QCRX_OK; i++)
        status =
            add_row(&figure, json_array_get(rows, i), sweep, json_string_value(json_array_get(sources, i)));
    if (status == QCRX_OK)
        status = plot_write(&figure, path);
    json_decref(sources);
    plot_free(&figure);
    return status;
}
