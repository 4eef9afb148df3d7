/* JSON text, spelt as Jansson spells it, so that both programs print the same bytes. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* The characters that have a short escape, and its letter. A slash is read so, but never written so. */
static const char special[] = "\"\\\b\f\n\r\t/", letters[] = "\"\\bfnrt/";

static void dump_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found && *found != '/')
            fprintf(out, "\\%c", letters[found - special]);
        else
            fprintf(out, (unsigned char)*text < ' ' ? "\\u%04X" : "%c", *text);
    }
    fputc('"', out);
}

/* With a point or an exponent, so that it is read back as a real. */
static void dump_real(FILE *out, double value, int n_digits)
{
    char text[sizeof "-1.2345678901234567e-308"];
    snprintf(text, sizeof text, "%.*g", n_digits, value);
    const char *exponent = strchr(text, 'e');
    if (exponent)
        fprintf(out, "%.*se%ld", (int)(exponent - text), text, strtol(exponent + 1, NULL, 10));
    else
        fprintf(out, "%s%s", text, strchr(text, '.') ? "" : ".0");
}

/* NOLINTNEXTLINE(misc-no-recursion): the commands' values are two or three deep. */
static void dump(FILE *out, const json_t *value, int n_digits)
{
    switch (value->type) {
    case JSON_OBJECT:
    case JSON_ARRAY:
        fputc(value->type == JSON_OBJECT ? '{' : '[', out);
        for (const json_t *item = value->first; item; item = item->next) {
            if (item->key) {
                dump_string(out, item->key);
                fputs(": ", out);
            }
            dump(out, item, n_digits);
            fputs(item->next ? ", " : "", out);
        }
        fputc(value->type == JSON_OBJECT ? '}' : ']', out);
        break;
    case JSON_STRING:
        dump_string(out, value->text);
        break;
    case JSON_INTEGER:
        fprintf(out, "%lld", value->integer);
        break;
    case JSON_REAL:
        dump_real(out, value->real, n_digits);
        break;
    default:
        fputs(value->type == JSON_TRUE ? "true" : value->type == JSON_FALSE ? "false" : "null", out);
    }
}

char *json_dumps(const json_t *value, int n_significant_digits)
{
    char *text = NULL;
    size_t n_bytes = 0;
    FILE *out = value ? open_memstream(&text, &n_bytes) : NULL;
    if (!out)
        return NULL;
    dump(out, value, n_significant_digits);
    const bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return text;
    free(text);
    return NULL;
}

/* Passes the "\uXXXX" at *at. Gives 0 if there is none. */
static unsigned read_code_unit(const char **at)
{
    enum { N_DIGITS = 4 };
    if (strncmp(*at, "\\u", 2) != 0 || strspn(*at + 2, "0123456789abcdefABCDEF") < N_DIGITS)
        return 0;
    char digits[N_DIGITS + 1] = "";
    memcpy(digits, *at + 2, N_DIGITS);
    *at += 2 + N_DIGITS;
    return (unsigned)strtoul(digits, NULL, 16);
}

/* Passes the escape at *at, which may be a surrogate pair. Gives its code point, or 0 for a bad one. */
static unsigned read_escape(const char **at)
{
    const char *letter = (*at)[1] ? strchr(letters, (*at)[1]) : NULL;
    if (letter) {
        *at += 2;
        return (unsigned char)special[letter - letters];
    }
    const unsigned high = read_code_unit(at);
    if ((high & 0xFC00) != 0xD800)
        return high;
    const unsigned low = read_code_unit(at);
    return (low & 0xFC00) == 0xDC00 ? 0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF) : 0;
}

json_t *json_loadb(const char *token, size_t n_bytes, int flags, void *error)
{
    (void)flags, (void)error;
    char *text = n_bytes >= 2 && *token == '"' ? strndup(token + 1, n_bytes - 2) : NULL;
    char *end = text; /* No escape is shorter than its UTF-8, so the text shrinks in place. */
    for (const char *at = text; end && *at;) {
        if (*at != '\\') {
            *end++ = *at++;
            continue;
        }
        const unsigned code_point = read_escape(&at);
        end = code_point ? text_put_utf8(end, code_point) : NULL;
    }
    if (end)
        *end = '\0';
    json_t *string = end ? json_string(text) : NULL;
    free(text);
    return string;
}
