#include "cli/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "cli/terminal.h"

/* Text that is too long loses its start, which in a path says least. */
static void print_text(int width, const char *text)
{
    static const char cut[] = "...";
    const size_t room = (size_t)abs(width), length = strlen(text);
    if (room > strlen(cut) && length > room)
        printf("%s%s", cut, text + length - (room - strlen(cut)));
    else
        printf("%*s", width, text);
}

static void print_cell(const report_column *column, const json_t *value)
{
    if (json_is_integer(value))
        printf("%*lld", column->width, (long long)json_integer_value(value));
    else if (json_is_real(value))
        printf(column->scientific ? "%*.*e" : "%*.*f", column->width, column->n_decimals,
               json_real_value(value));
    else if (json_is_true(value))
        print_text(column->width, "yes");
    else
        print_text(column->width, json_is_string(value) ? json_string_value(value) : "-");
}

static void end_cell(const report_column *column)
{
    fputs(column[1].key ? "  " : "\n", stdout);
}

qcrx_status report_row(report *results, json_t *row)
{
    clear_progress();
    const bool is_first = !results->has_rows;
    results->has_rows = true;
    if (results->kept && json_array_append_new(results->kept, json_deep_copy(row)) != 0) {
        json_decref(row);
        return FAIL_OUT_OF_MEMORY();
    }
    if (results->as_json)
        return json_line_print(stdout, row);
    if (!row)
        return FAIL_OUT_OF_MEMORY();

    for (const report_column *column = results->columns; is_first && column->key; column++) {
        printf("%*s", column->width, column->heading);
        end_cell(column);
    }
    for (const report_column *column = results->columns; column->key; column++) {
        print_cell(column, json_object_get(row, column->key));
        end_cell(column);
    }
    json_decref(row);
    fflush(stdout);
    return QCRX_OK;
}
