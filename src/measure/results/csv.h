/* Rows as comma-separated values (RFC 4180), under a line of their keys. Null is an empty cell. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "qcrx/status.h"

/* `columns` is an object, of which only the keys count. */
void csv_write_heading(FILE *file, const json_t *columns);
void csv_write_row(FILE *file, const json_t *columns, const json_t *row);

qcrx_status csv_read(json_t *rows, const char *text, const char *path); /* Appends to the array. */
json_t *csv_cell_value(const char *cell); /* A number or a flag if it reads as one, and otherwise text. */
