/* JSON as qcrx writes it: one object a line, with null for what is unknown. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "qcrx/status.h"

enum { JSON_SIGNIFICANT_DIGITS = 10 };

/* For json_pack's "o": null for NaN or an infinity, and for NULL. Bytes that are not UTF-8 become '?'. */
json_t *json_real_or_null(double value);
json_t *json_text_or_null(const char *text);

typedef struct {
    const char *key;
    json_t *value;
} json_member;

/* Takes over the object and the values. Any of them may be NULL, and then so is the result. */
json_t *json_add_members(json_t *object, const json_member *members, size_t n_members);

/* Both release `object`, and take NULL, as from a failed json_pack, to mean that memory ran out. */
char *json_line_text(json_t *object);                    /* With its newline; the caller frees it. Or NULL. */
qcrx_status json_line_print(FILE *file, json_t *object); /* Flushes. A closed pipe is no failure. */
