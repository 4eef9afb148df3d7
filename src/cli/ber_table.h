/* Where the rows of `qcrx ber` go: a table or JSON on stdout, a CSV file, and a plot. */
#pragma once

#include "cli/report.h"

enum { BER_MAX_COLUMNS = 16 };

typedef struct {
    bool json;
    const char *csv_path, *plot_path;
} ber_outputs;

typedef struct {
    ber_outputs outputs;
    json_t *samples, *labels;
    report_column columns[BER_MAX_COLUMNS];
    report printed;
    FILE *csv;
    json_t *csv_columns;
    json_t *rows; /* For the plot. */
} ber_table;

qcrx_status ber_outputs_check(const ber_outputs *outputs); /* Before a long run. */

/* The samples decide the columns and the curves' names: they are the rows to come, or each curve's settings.
 * Close the table even if this fails. */
qcrx_status ber_table_open(ber_table *out, const ber_outputs *outputs, const json_t *samples);
void ber_table_close(ber_table *out);

const char *ber_table_label(const ber_table *out, size_t sample); /* "" for a lone curve. */

qcrx_status ber_table_row(ber_table *out, json_t *row, size_t sample); /* Takes over the row. */
qcrx_status ber_table_finish(ber_table *out);
