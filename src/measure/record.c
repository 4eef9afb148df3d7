#include "measure/record.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

const record_field *record_find(const record *row, const char *key)
{
    for (uint32_t i = 0; i < row->n_fields; i++)
        if (strcmp(row->fields[i].key, key) == 0)
            return &row->fields[i];
    return NULL;
}

void record_set(record *row, const record_field *field)
{
    const record_field *found = record_find(row, field->key);
    assert(found || row->n_fields < RECORD_MAX_FIELDS);
    if (found)
        row->fields[found - row->fields] = *field;
    else if (row->n_fields < RECORD_MAX_FIELDS)
        row->fields[row->n_fields++] = *field;
}

static void set_key(record *row, const char *key, record_field *field)
{
    snprintf(field->key, sizeof field->key, "%s", key);
    record_set(row, field);
}

void record_flag(record *row, const char *key, bool value)
{
    set_key(row, key, &(record_field){.type = FIELD_FLAG, .count = value});
}

void record_count(record *row, const char *key, uint64_t value)
{
    set_key(row, key, &(record_field){.type = FIELD_COUNT, .count = value});
}

void record_real(record *row, const char *key, double value)
{
    set_key(row, key, &(record_field){.type = isfinite(value) ? FIELD_REAL : FIELD_NULL, .real = value});
}

void record_text(record *row, const char *key, const char *value)
{
    record_field field = {.type = value ? FIELD_TEXT : FIELD_NULL};
    snprintf(field.text, sizeof field.text, "%s", value ? value : "");
    set_key(row, key, &field);
}

const char *field_format(const record_field *field, char text[RECORD_TEXT_BYTES])
{
    if (field->type == FIELD_COUNT)
        snprintf(text, RECORD_TEXT_BYTES, "%" PRIu64, field->count);
    else if (field->type == FIELD_REAL)
        snprintf(text, RECORD_TEXT_BYTES, "%.10g", field->real);
    else if (field->type == FIELD_FLAG)
        snprintf(text, RECORD_TEXT_BYTES, "%s", field->count ? "true" : "false");
    else
        snprintf(text, RECORD_TEXT_BYTES, "%s", field->type == FIELD_TEXT ? field->text : "none");
    return text;
}
