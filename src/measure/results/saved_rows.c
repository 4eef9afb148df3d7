#include "measure/results/saved_rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "io/formats/json_line.h"
#include "io/formats/json_text.h"
#include "measure/record.h"
#include "measure/results/csv.h"

enum { MAX_FILE_BYTES = 64 << 20 };

static const char white_space[] = " \t\n";

static json_t *plain_value(const char *token)
{
    char text[2 * RECORD_TEXT_BYTES];
    if (json_is_word(token, "true") || json_is_word(token, "false"))
        return json_boolean(json_is_word(token, "true"));
    if (!json_copy_scalar(text, sizeof text, token))
        return json_null();
    return *token == '"' ? json_text_or_null(text) : csv_cell_value(text);
}

static json_t *read_object(const char *object)
{
    json_t *row = json_object();
    for (const char *key = json_first_item(object); key;) {
        const char *value = json_next_item(key);
        char name[RECORD_KEY_BYTES];
        if (json_copy_scalar(name, sizeof name, key) && !strchr("[{", *value))
            row = json_add_members(row, &(json_member){name, plain_value(value)}, 1);
        key = json_next_item(value);
    }
    return row;
}

static qcrx_status read_array(json_t *rows, const char *text, const char *path)
{
    const json_document document = {path, text};
    const char *root;
    TRY(json_check(&document, &root));
    for (const char *item = json_first_item(root); item; item = json_next_item(item)) {
        if (*item != '{')
            return FAIL(QCRX_ERR_INPUT, "%s:%u: a result must be a JSON object", path,
                        json_line_of(&document, item));
        if (json_array_append_new(rows, read_object(item)) != 0)
            return FAIL_OUT_OF_MEMORY();
    }
    return QCRX_OK;
}

/* Makes an array of them, with the same line numbers. No string holds a line's end. */
static qcrx_status read_objects(json_t *rows, const char *text, const char *path)
{
    char *array = malloc(2 * strlen(text) + sizeof "[]"), *end = array;
    if (!array)
        return FAIL_OUT_OF_MEMORY();
    for (*end++ = '['; *text; text++) {
        *end++ = *text;
        if (*text == '}' && text[1] == '\n' && text[1 + strspn(text + 1, white_space)] == '{')
            *end++ = ',';
    }
    memcpy(end, "]", sizeof "]");
    const qcrx_status status = read_array(rows, array, path);
    free(array);
    return status;
}

static qcrx_status read_file(json_t *rows, const char *path)
{
    const size_t n_before = json_array_size(rows);
    char *text;
    TRY(text_read_file(&text, strcmp(path, "-") == 0 ? "/dev/stdin" : path, MAX_FILE_BYTES));
    const char first = text[strspn(text, white_space)];
    const qcrx_status status = (first == '{'   ? read_objects
                                : first == '[' ? read_array
                                               : csv_read)(rows, text, path);
    free(text);
    TRY(status);
    if (json_array_size(rows) == n_before)
        return FAIL(QCRX_ERR_INPUT, "%s holds no results", path);
    for (size_t i = n_before; i < json_array_size(rows); i++)
        if (json_object_set_new(json_array_get(rows, i), "file", json_text_or_null(path)) != 0)
            return FAIL_OUT_OF_MEMORY();
    return QCRX_OK;
}

qcrx_status saved_rows_read(json_t *rows, const char *const *paths, size_t n_paths)
{
    for (size_t i = 0; i < n_paths; i++)
        TRY(read_file(rows, paths[i]));
    return QCRX_OK;
}
