#include "base/text.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arith.h"
#include "base/error.h"

enum { FIRST_READ_BYTES = 1 << 16, SURROGATE_HIGH = 0xd800, SURROGATE_LOW = 0xdc00, SURROGATE_MASK = 0xfc00 };

static const char white_space[] = " \t\n\r\v\f";
static const char utf8_bom[] = "\xef\xbb\xbf";
static const char no_break_space[] = "\xc2\xa0";

char *text_put_utf8(char *out, uint32_t code)
{
    static const uint8_t lead_bits[] = {0x00, 0xc0, 0xe0, 0xf0};
    int n_trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(lead_bits[n_trailing] | code >> 6 * n_trailing);
    while (n_trailing--)
        *out++ = (char)(0x80 | (code >> 6 * n_trailing & 0x3f));
    return out;
}

static uint32_t utf16_unit(const uint8_t *bytes, bool big_endian)
{
    return (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian];
}

/* Returns the length written, at most 3 bytes for every 2. */
static size_t utf16_to_utf8(char *out, const uint8_t *bytes, size_t n_bytes, bool big_endian)
{
    char *end = out;
    for (size_t i = 0; i + 2 <= n_bytes; i += 2) {
        uint32_t code = utf16_unit(bytes + i, big_endian);
        const uint32_t next = i + 4 <= n_bytes ? utf16_unit(bytes + i + 2, big_endian) : 0;
        if ((code & SURROGATE_MASK) == SURROGATE_HIGH && (next & SURROGATE_MASK) == SURROGATE_LOW) {
            code = 0x10000 + ((code - SURROGATE_HIGH) << 10) + (next - SURROGATE_LOW);
            i += 2;
        }
        end = text_put_utf8(end, code);
    }
    return (size_t)(end - out);
}

static bool skip(const char **text, const char *prefix)
{
    const bool found = **text == *prefix && strncmp(*text, prefix, strlen(prefix)) == 0;
    if (found)
        *text += strlen(prefix);
    return found;
}

static void unify_spacing(char *text)
{
    char *out = text;
    for (const char *in = text; *in;) {
        if (skip(&in, "\r\r\n") || skip(&in, "\r\n") || skip(&in, "\r"))
            *out++ = '\n';
        else if (skip(&in, no_break_space))
            *out++ = ' ';
        else if (!skip(&in, utf8_bom))
            *out++ = *in++;
    }
    *out = '\0';
}

qcrx_status text_decode(char **out, const void *bytes, size_t n_bytes, const char *name)
{
    *out = NULL;
    const bool little_endian = n_bytes >= 2 && memcmp(bytes, "\xff\xfe", 2) == 0;
    const bool big_endian = n_bytes >= 2 && memcmp(bytes, "\xfe\xff", 2) == 0;
    char *text = calloc(n_bytes + n_bytes / 2 + 1, 1);
    if (!text)
        return FAIL_OUT_OF_MEMORY();

    size_t length = n_bytes;
    if (little_endian || big_endian)
        length = utf16_to_utf8(text, bytes, n_bytes, big_endian);
    else if (n_bytes > 0)
        memcpy(text, bytes, n_bytes);
    if (strlen(text) != length) {
        free(text);
        return FAIL(QCRX_ERR_INPUT, "%s is not a text file: it holds a zero byte", name);
    }
    unify_spacing(text);
    *out = text;
    return QCRX_OK;
}

qcrx_status text_decode_in_place(char **out, char **bytes, size_t n_bytes, const char *name)
{
    const bool may_be_utf16 = n_bytes < 2 || (uint8_t)(*bytes)[0] >= 0xfe || memchr(*bytes, 0, n_bytes);
    if (may_be_utf16)
        return text_decode(out, *bytes, n_bytes, name);
    *out = realloc(*bytes, n_bytes + 1);
    if (!*out)
        return FAIL_OUT_OF_MEMORY();
    *bytes = NULL;
    (*out)[n_bytes] = '\0';
    unify_spacing(*out);
    return QCRX_OK;
}

static qcrx_status too_large(const char *path, size_t max_bytes)
{
    return FAIL(QCRX_ERR_INPUT, "%s is larger than the limit of %zu bytes", path, max_bytes);
}

/* The file may be a pipe, whose size shows only by reading it. The caller frees *bytes in any case. */
static qcrx_status read_all(char **bytes, size_t *n_bytes, FILE *file, const char *path, size_t max_bytes)
{
    struct stat info;
    if (fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode) && (uint64_t)info.st_size > max_bytes)
        return too_large(path, max_bytes);
    while (!feof(file)) {
        const size_t capacity = MIN(*n_bytes + *n_bytes / 8 + FIRST_READ_BYTES, max_bytes + 1);
        char *grown = realloc(*bytes, capacity);
        if (!grown)
            return FAIL_OUT_OF_MEMORY();
        *bytes = grown;
        *n_bytes += fread(grown + *n_bytes, 1, capacity - *n_bytes, file);
        if (ferror(file))
            return FAIL(QCRX_ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
        if (*n_bytes > max_bytes)
            return too_large(path, max_bytes);
    }
    return QCRX_OK;
}

qcrx_status file_read_bytes(char **bytes, size_t *n_bytes, const char *path, size_t max_bytes)
{
    *bytes = NULL;
    *n_bytes = 0;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL(QCRX_ERR_INPUT, "cannot open %s: %s", path, strerror(errno));
    const qcrx_status status = read_all(bytes, n_bytes, file, path, max_bytes);
    fclose(file);
    return status;
}

qcrx_status text_read_file(char **out, const char *path, size_t max_bytes)
{
    *out = NULL;
    char *bytes;
    size_t n_bytes;
    qcrx_status status = file_read_bytes(&bytes, &n_bytes, path, max_bytes);
    if (status == QCRX_OK)
        status = text_decode_in_place(out, &bytes, n_bytes, path);
    free(bytes);
    return status;
}

char *text_next_line(char **cursor)
{
    return *cursor && **cursor ? strsep(cursor, "\n") : NULL;
}

char *text_trim(char *text)
{
    text += strspn(text, white_space);
    size_t length = strlen(text);
    while (length > 0 && strchr(white_space, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

bool text_ends_with(const char *text, const char *ending)
{
    const size_t length = strlen(text), ending_length = strlen(ending);
    return length >= ending_length && strcasecmp(text + length - ending_length, ending) == 0;
}

bool text_is_word(const char *start, size_t length, const char *word)
{
    return length == strlen(word) && strncasecmp(start, word, length) == 0;
}
