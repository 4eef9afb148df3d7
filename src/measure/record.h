/* Named values in order: a row of results. It holds no pointer, so it can be sent to another process, and it
 * needs no JSON library, which the Python package does without. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RECORD_MAX_FIELDS = 96, RECORD_KEY_BYTES = 28, RECORD_TEXT_BYTES = 256 };

typedef enum { FIELD_NULL, FIELD_FLAG, FIELD_COUNT, FIELD_REAL, FIELD_TEXT } field_type;

typedef struct {
    char key[RECORD_KEY_BYTES];
    field_type type;
    uint64_t count; /* Or the flag. */
    double real;
    char text[RECORD_TEXT_BYTES];
} record_field;

/* Start from zeros. */
typedef struct {
    uint32_t n_fields;
    record_field fields[RECORD_MAX_FIELDS];
} record;

/* Each replaces the value of a key that is there, and otherwise adds it last. */
void record_set(record *row, const record_field *field);
void record_flag(record *row, const char *key, bool value);
void record_count(record *row, const char *key, uint64_t value);
void record_real(record *row, const char *key, double value);      /* Null unless it is finite. */
void record_text(record *row, const char *key, const char *value); /* Null for NULL. */

const record_field *record_find(const record *row, const char *key); /* Or NULL. */

/* The value as an option would take it; "none" for null. */
const char *field_format(const record_field *field, char text[RECORD_TEXT_BYTES]);
