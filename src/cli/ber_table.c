#include "cli/ber_table.h"

#include <errno.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "cli/terminal.h"
#include "measure/results/ber_results.h"
#include "measure/results/csv.h"

#define RATE_COLUMN(key, heading)                                                                            \
    {                                                                                                        \
        key, heading, .width = 8, .n_decimals = 2, .scientific = true                                        \
    }

static const report_column count_columns[] = {
    {"frames", "frames", .width = 11},
    {"frame_errors", "errors", .width = 7},
    RATE_COLUMN("fer", "FER"),
    RATE_COLUMN("fer_low", "95% from"),
    RATE_COLUMN("fer_high", "to"),
    RATE_COLUMN("ber", "BER"),
    RATE_COLUMN("ber_low", "95% from"),
    RATE_COLUMN("ber_high", "to"),
    {"iterations_mean", "iter", .width = 5, .n_decimals = 1},
};

static const report_column harq_columns[] = {
    RATE_COLUMN("fer_after_1", "1st FER"),
    {"transmissions_mean", "sent", .width = 4, .n_decimals = 2},
    {"bits_per_symbol", "bit/symbol", .width = 10, .n_decimals = 3},
};

static bool csv_takes_stdout(const ber_outputs *outputs)
{
    return outputs->csv_path && strcmp(outputs->csv_path, "-") == 0;
}

qcrx_status ber_outputs_check(const ber_outputs *outputs)
{
    if (outputs->json && csv_takes_stdout(outputs))
        return FAIL(QCRX_ERR_ARGUMENT, "`json` and `csv` cannot both take stdout");
    return outputs->plot_path ? plot_check_path(outputs->plot_path) : QCRX_OK;
}

static void choose_columns(ber_table *out, const json_t *samples)
{
    static const char label_heading[] = "curve";
    size_t longest = 0;
    bool has_harq = false;
    for (size_t i = 0; i < json_array_size(samples); i++) {
        longest = MAX(longest, strlen(ber_table_label(out, i)));
        has_harq |= strchr(row_text(json_array_get(samples, i), "rv"), ',') != NULL;
    }
    report_column *next = out->columns;
    if (longest > 0)
        *next++ = (report_column){"label", label_heading, .width = -(int)MAX(longest, strlen(label_heading))};
    *next++ = ber_axis_is_esn0(samples) ? (report_column){"esn0_db", "Es/N0", .width = 6, .n_decimals = 2}
                                        : (report_column){"ebn0_db", "Eb/N0", .width = 6, .n_decimals = 2};
    next = mempcpy(next, count_columns, sizeof count_columns);
    if (has_harq)
        memcpy(next, harq_columns, sizeof harq_columns);
}

qcrx_status ber_table_open(ber_table *out, const ber_outputs *outputs, const json_t *samples)
{
    *out = (ber_table){.outputs = *outputs,
                       .labels = ber_label_rows(samples),
                       .printed = {.columns = out->columns, .as_json = outputs->json},
                       .samples = json_deep_copy(samples),
                       .rows = json_array()};
    if (!out->labels || !out->samples || !out->rows)
        return FAIL_OUT_OF_MEMORY();
    choose_columns(out, samples);
    if (!outputs->csv_path)
        return QCRX_OK;
    out->csv = csv_takes_stdout(outputs) ? stdout : fopen(outputs->csv_path, "we");
    return out->csv ? QCRX_OK
                    : FAIL(QCRX_ERR_ARGUMENT, "cannot create %s: %s", outputs->csv_path, strerror(errno));
}

void ber_table_close(ber_table *out)
{
    if (out->csv && out->csv != stdout)
        fclose(out->csv);
    json_decref(out->samples);
    json_decref(out->labels);
    json_decref(out->csv_columns);
    json_decref(out->rows);
}

const char *ber_table_label(const ber_table *out, size_t sample)
{
    return json_string_value(json_array_get(out->labels, sample));
}

/* The columns are the first row's keys, and then any that only other samples have. */
static qcrx_status write_csv_row(ber_table *out, json_t *row)
{
    clear_progress();
    if (!out->csv_columns) {
        out->csv_columns = rows_keys(row, out->samples);
        if (!out->csv_columns)
            return FAIL_OUT_OF_MEMORY();
        csv_write_heading(out->csv, out->csv_columns);
    }
    csv_write_row(out->csv, out->csv_columns, row);
    if (fflush(out->csv) != 0 && errno != EPIPE)
        return FAIL(QCRX_ERR_SYSTEM, "cannot write %s: %s", out->outputs.csv_path, strerror(errno));
    return QCRX_OK;
}

qcrx_status ber_table_row(ber_table *out, json_t *row, size_t sample)
{
    if (json_array_append_new(out->rows, row) != 0)
        return FAIL_OUT_OF_MEMORY();
    if (out->csv)
        TRY(write_csv_row(out, row));
    if (out->csv == stdout)
        return QCRX_OK;
    json_t *printed = json_deep_copy(row);
    if (!out->outputs.json)
        json_object_set_new(printed, "label", json_string(ber_table_label(out, sample)));
    return report_row(&out->printed, printed);
}

qcrx_status ber_table_finish(ber_table *out)
{
    return out->outputs.plot_path ? ber_plot_rows(out->rows, out->outputs.plot_path) : QCRX_OK;
}
