#include "measure/results/csv.h"

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "io/formats/json_line.h"

static void write_text(FILE *file, const char *text)
{
    if (!strpbrk(text, ",\"\r\n")) {
        fputs(text, file);
        return;
    }
    fputc('"', file);
    for (; *text; text++)
        fprintf(file, *text == '"' ? "\"%c" : "%c", *text);
    fputc('"', file);
}

/* Numbers and flags are spelt as in JSON. */
static void write_value(FILE *file, const json_t *value)
{
    if (json_is_string(value)) {
        write_text(file, json_string_value(value));
    } else if (value && !json_is_null(value)) {
        char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(JSON_SIGNIFICANT_DIGITS));
        fputs(text ? text : "", file);
        free(text);
    }
}

/* With no row, writes the keys. */
void csv_write_row(FILE *file, const json_t *columns, const json_t *row)
{
    const char *key, *separator = "";
    const json_t *unused;
    json_object_foreach((json_t *)columns, key, unused)
    {
        fputs(separator, file);
        if (row)
            write_value(file, json_object_get(row, key));
        else
            write_text(file, key);
        separator = ",";
    }
    fputc('\n', file);
}

void csv_write_heading(FILE *file, const json_t *columns)
{
    csv_write_row(file, columns, NULL);
}

/* Copies a cell without its quotes, and returns the comma, newline or end that follows it. */
static const char *read_cell(char *cell, const char *text)
{
    for (bool is_quoted = false; *text && (is_quoted || (*text != ',' && *text != '\n')); text++) {
        if (*text != '"')
            *cell++ = *text;
        else if (is_quoted && text[1] == '"')
            *cell++ = *++text;
        else
            is_quoted = !is_quoted;
    }
    *cell = '\0';
    return text;
}

json_t *csv_cell_value(const char *cell)
{
    if (!*cell)
        return json_null();
    if (strcasecmp(cell, "true") == 0 || strcasecmp(cell, "false") == 0)
        return json_boolean(strcasecmp(cell, "true") == 0);
    char *end;
    errno = 0;
    const long long whole = strtoll(cell, &end, 10);
    if (!*end)
        return errno ? json_string(cell) : json_integer(whole);
    const double real = strtod(cell, &end);
    return *end || !isfinite(real) ? json_text_or_null(cell) : json_real(real);
}

/* The cells of one line, as an array. NULL means out of memory. */
static json_t *read_line(const char **text, char *cell)
{
    json_t *cells = json_array();
    for (bool has_more = true; cells && has_more; *text += **text != '\0') {
        *text = read_cell(cell, *text);
        has_more = **text == ',';
        if (json_array_append_new(cells, json_text_or_null(cell)) != 0) {
            json_decref(cells);
            cells = NULL;
        }
    }
    return cells;
}

static qcrx_status add_row(json_t *rows, const json_t *keys, const json_t *cells)
{
    if (!cells)
        return FAIL_OUT_OF_MEMORY();
    if (json_array_size(cells) != json_array_size(keys))
        return FAIL(QCRX_ERR_INPUT, "it has %zu cells under a heading of %zu", json_array_size(cells),
                    json_array_size(keys));
    json_t *row = json_object();
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const json_member member = {json_string_value(json_array_get(keys, i)),
                                    csv_cell_value(json_string_value(json_array_get(cells, i)))};
        row = json_add_members(row, &member, 1);
    }
    return json_array_append_new(rows, row) == 0 ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

qcrx_status csv_read(json_t *rows, const char *text, const char *path)
{
    char *cell = malloc(strlen(text) + 1);
    json_t *keys = cell ? read_line(&text, cell) : NULL;
    qcrx_status status = keys ? QCRX_OK : FAIL_OUT_OF_MEMORY();
    if (status == QCRX_OK && json_array_size(keys) == 1 && *text)
        status = FAIL(QCRX_ERR_INPUT, "%s is neither JSON nor CSV; save results with `json`", path);
    for (size_t n_rows = 1; status == QCRX_OK && *(text += strspn(text, "\n")); n_rows++) {
        json_t *cells = read_line(&text, cell);
        status = add_row(rows, keys, cells);
        if (status != QCRX_OK)
            set_last_error("%s: row %zu: %s", path, n_rows, qcrx_last_error());
        json_decref(cells);
    }
    json_decref(keys);
    free(cell);
    return status;
}
