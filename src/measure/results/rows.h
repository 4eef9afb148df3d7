/* Results as a JSON array of rows, each an object, whether they were just measured or read from files. */
#pragma once

#include "io/formats/json_line.h"
#include "measure/plot.h"
#include "measure/record.h"

json_t *row_from_record(const record *fields); /* NULL means out of memory. */

double row_number(const json_t *row, const char *key);    /* NAN if it has none. */
const char *row_text(const json_t *row, const char *key); /* "" if it has none. */

bool values_equal(const json_t *a, const json_t *b); /* Of plain values. NULL equals nothing. */

/* An object with the keys of `first`, which may be NULL, and then the others that any row has. */
json_t *rows_keys(const json_t *first, const json_t *rows);

/* The value that every row has for a key, or NULL. */
const json_t *rows_common_value(const json_t *rows, const char *key);

/* Appends ", " and the value, with its key unless it speaks for itself. Null and false add nothing. */
void label_add(char label[PLOT_TEXT_BYTES], const char *key, const json_t *value);

/* An array with a label for each row, made of as few of these keys as tell the rows apart, earlier keys
 * first. Rows that agree in all of them get one label. `keys` ends with NULL. NULL means out of memory. */
json_t *rows_label(const json_t *rows, const char *const *keys);
