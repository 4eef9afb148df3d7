/* Results on stdout, a row at a time: as JSON, or some of the same keys as a table. */
#pragma once

#include <stdbool.h>

#include "io/formats/json_line.h"

typedef struct {
    const char *key; /* NULL ends a list. */
    const char *heading;
    int width;      /* Negative aligns left. */
    int n_decimals; /* Of a real. */
    bool scientific;
} report_column;

typedef struct {
    const report_column *columns;
    bool as_json;
    bool has_rows;
    json_t *kept; /* Optional: an array that also gets the rows, for a plot. */
} report;

qcrx_status report_row(report *results, json_t *row); /* Releases the row, and flushes. */
