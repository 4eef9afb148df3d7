#include "measure/results/rows.h"

#include <math.h>
#include <string.h>

#include "base/arith.h"

/* jansson's integers are signed, so a larger seed is written as text. */
static json_t *field_json(const record_field *field)
{
    char text[RECORD_TEXT_BYTES];
    switch (field->type) {
    case FIELD_NULL:
        return json_null();
    case FIELD_FLAG:
        return json_boolean(field->count);
    case FIELD_REAL:
        return json_real(field->real);
    default:
        return field->type == FIELD_COUNT && field->count <= INT64_MAX
                   ? json_integer((json_int_t)field->count)
                   : json_text_or_null(field_format(field, text));
    }
}

json_t *row_from_record(const record *fields)
{
    json_t *row = json_object();
    for (const record_field *field = fields->fields; field < fields->fields + fields->n_fields; field++)
        row = json_add_members(row, &(json_member){field->key, field_json(field)}, 1);
    return row;
}

double row_number(const json_t *row, const char *key)
{
    const json_t *value = json_object_get(row, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *row_text(const json_t *row, const char *key)
{
    const char *text = json_string_value(json_object_get(row, key));
    return text ? text : "";
}

/* 1 equals 1.0, as a spreadsheet saves both alike. */
bool values_equal(const json_t *a, const json_t *b)
{
    if (json_is_number(a) && json_is_number(b))
        return json_number_value(a) == json_number_value(b);
    if (json_is_string(a) && json_is_string(b))
        return strcmp(json_string_value(a), json_string_value(b)) == 0;
    return a && b && json_typeof(a) == json_typeof(b);
}

json_t *rows_keys(const json_t *first, const json_t *rows)
{
    json_t *keys = json_object();
    for (size_t i = 0; i <= json_array_size(rows); i++) {
        json_t *row = i == 0 ? (json_t *)first : json_array_get(rows, i - 1), *unused;
        const char *key;
        json_object_foreach(row, key, unused)
        {
            keys = json_add_members(keys, &(json_member){key, json_null()}, 1);
        }
    }
    return keys;
}

const json_t *rows_common_value(const json_t *rows, const char *key)
{
    const json_t *value = json_object_get(json_array_get(rows, 0), key);
    for (size_t i = 1; i < json_array_size(rows); i++)
        if (!values_equal(value, json_object_get(json_array_get(rows, i), key)))
            return NULL;
    return value;
}

static bool speaks_for_itself(const char *key)
{
    static const char *const keys[] = {"code",     "modulation", "channel", "demapper", "algorithm",
                                       "schedule", "backend",    "device",  "file"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

void label_add(char label[PLOT_TEXT_BYTES], const char *key, const json_t *value)
{
    char words[RECORD_KEY_BYTES];
    snprintf(words, sizeof words, "%s", key);
    for (char *c = words; (c = strchr(c, '_'));)
        *c = ' ';
    const size_t length = strlen(label), room = PLOT_TEXT_BYTES - length;
    const char *comma = length ? ", " : "", *text = json_string_value(value);
    if (json_is_true(value))
        snprintf(label + length, room, "%s%s", comma, words);
    else if (json_is_integer(value))
        snprintf(label + length, room, "%s%s %lld", comma, words, (long long)json_integer_value(value));
    else if (json_is_real(value))
        snprintf(label + length, room, "%s%s %g", comma, words, json_real_value(value));
    else if (text && speaks_for_itself(key) && strcmp(text, "auto") != 0)
        snprintf(label + length, room, "%s%s", comma, text);
    else if (text)
        snprintf(label + length, room, "%s%s %s", comma, words, text);
}

/* Whether two rows with one label differ in this key. A row that lacks it, as old ones may, differs from
 * none. */
static bool tells_apart(const json_t *rows, const json_t *labels, const char *key)
{
    json_t *value_of_label = json_object();
    bool differs = false;
    for (size_t i = 0; i < json_array_size(rows) && !differs; i++) {
        const char *label = json_string_value(json_array_get(labels, i));
        const json_t *value = json_object_get(json_array_get(rows, i), key);
        const json_t *earlier = json_object_get(value_of_label, label);
        differs = value && earlier && !values_equal(value, earlier);
        if (value && !earlier)
            json_object_set_new(value_of_label, label, json_deep_copy(value));
    }
    json_decref(value_of_label);
    return differs;
}

/* Takes over the labels, and gives longer ones. With no key, it gives empty ones. */
static json_t *extend_labels(json_t *labels, const json_t *rows, const char *key)
{
    json_t *longer = json_array();
    int failed = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        char label[PLOT_TEXT_BYTES] = "";
        if (key) {
            snprintf(label, sizeof label, "%s", json_string_value(json_array_get(labels, i)));
            label_add(label, key, json_object_get(json_array_get(rows, i), key));
        }
        failed |= json_array_append_new(longer, json_text_or_null(label));
    }
    json_decref(labels);
    if (!failed)
        return longer;
    json_decref(longer);
    return NULL;
}

json_t *rows_label(const json_t *rows, const char *const *keys)
{
    json_t *labels = extend_labels(NULL, rows, NULL);
    for (; *keys && labels; keys++)
        if (tells_apart(rows, labels, *keys))
            labels = extend_labels(labels, rows, *keys);
    return labels;
}
