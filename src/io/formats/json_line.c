#include "io/formats/json_line.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

json_t *json_real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_text_or_null(const char *text)
{
    if (!text)
        return json_null();
    json_t *value = json_string(text);
    char *plain = value ? NULL : strdup(text);
    if (!plain)
        return value;
    for (char *c = plain; *c; c++)
        if (*c & 0x80)
            *c = '?';
    value = json_string(plain);
    free(plain);
    return value;
}

json_t *json_add_members(json_t *object, const json_member *members, size_t n_members)
{
    int failed = 0;
    for (size_t i = 0; i < n_members; i++)
        failed |= json_object_set_new(object, members[i].key, members[i].value);
    if (!failed)
        return object;
    json_decref(object);
    return NULL;
}

char *json_line_text(json_t *object)
{
    char *text = json_dumps(object, JSON_REAL_PRECISION(JSON_SIGNIFICANT_DIGITS));
    json_decref(object);
    char *line = NULL;
    if (text && asprintf(&line, "%s\n", text) < 0)
        line = NULL;
    free(text);
    return line;
}

qcrx_status json_line_print(FILE *file, json_t *object)
{
    char *line = json_line_text(object);
    if (!line)
        return FAIL_OUT_OF_MEMORY();
    const int error = fputs(line, file) < 0 || fflush(file) != 0 ? errno : 0;
    free(line);
    return error && error != EPIPE ? FAIL(QCRX_ERR_SYSTEM, "cannot write JSON: %s", strerror(error))
                                   : QCRX_OK;
}
