#include "station/output_template.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum { MAX_BASE_DIGITS = 9, FIELD_BYTES = 48 };

static bool read_base(const char *term, size_t length, long long *base)
{
    if (length == 0 || length > MAX_BASE_DIGITS || strspn(term, "0123456789") != length)
        return false;
    *base = strtoll(term, NULL, 10);
    return true;
}

/* `field` is what lies between the braces. */
static bool fill_field(char text[FIELD_BYTES], const char *field, size_t length, const carrier_label *carrier)
{
    long long base = 0;
    const char *plus = memchr(field, '+', length);
    if (plus) {
        const size_t left_length = (size_t)(plus - field), right_length = length - left_length - 1;
        const bool base_is_first = read_base(field, left_length, &base);
        if (!base_is_first && !read_base(plus + 1, right_length, &base))
            return false;
        field = base_is_first ? plus + 1 : field;
        length = base_is_first ? right_length : left_length;
    }
    const long long offset_khz = llround(carrier->offset_hz / 1e3);
    if (text_is_word(field, length, "n"))
        snprintf(text, FIELD_BYTES, "%lld", base + (long long)carrier->index);
    else if (!text_is_word(field, length, "offset_khz"))
        return false;
    else if (carrier->shares_offset)
        snprintf(text, FIELD_BYTES, "%lld_%zu", base + offset_khz, carrier->index);
    else
        snprintf(text, FIELD_BYTES, "%lld", base + offset_khz);
    return true;
}

size_t output_template_fixed_length(const char *pattern)
{
    return strcspn(pattern, "{");
}

qcrx_status output_template_fill(char name[PATH_MAX], const char *pattern, const carrier_label *carrier)
{
    name[0] = '\0';
    for (size_t n_used = 0; *pattern;) {
        const char *fixed = pattern;
        const size_t fixed_length = output_template_fixed_length(pattern);
        char number[FIELD_BYTES] = "";
        pattern += fixed_length;
        if (*pattern) {
            const size_t length = strcspn(pattern, "}");
            if (!pattern[length] || !fill_field(number, pattern + 1, length - 1, carrier))
                return FAIL(QCRX_ERR_ARGUMENT, "'%.*s' is not {n}, {offset_khz} or a sum such as {5000+n}",
                            (int)length + 1, pattern);
            pattern += length + 1;
        }
        n_used +=
            (size_t)snprintf(name + n_used, PATH_MAX - n_used, "%.*s%s", (int)fixed_length, fixed, number);
        if (n_used >= PATH_MAX)
            return FAIL(QCRX_ERR_ARGUMENT, "the name is longer than %d bytes", PATH_MAX - 1);
    }
    return QCRX_OK;
}
